"""Computes the Offloader's sums in CuPy and PyTorch, as fast as they allow, for comparison.

Buffers are kept and four streams take turns. Unless a name says otherwise, results stay on the
device until one download at the end, which is less than the Offloader does. PyTorch sums in int32,
which is enough for these frames.
"""

from collections.abc import Callable
from typing import Any

import cupy
import cupyx
import numpy as np
import torch

STREAMS = 4
Contenders = dict[str, Callable[[], Any]]


def versions() -> str:
    return f"CuPy {cupy.__version__}, PyTorch {torch.__version__}, NumPy {np.__version__}"


def copies_alone(frames: list[np.ndarray]) -> Callable[[], None]:
    """Returns a function that only uploads the pinned frames, which shows the limit of the bus."""
    pipelines = [
        (cupy.empty(frames[0].nbytes, np.uint8), cupy.cuda.Stream(non_blocking=True))
        for _ in range(STREAMS)
    ]
    addresses = [frame.ctypes.data for frame in frames]

    def run() -> None:
        for i, address in enumerate(addresses):
            buffer, stream = pipelines[i % STREAMS]
            buffer.data.copy_from_host_async(address, buffer.nbytes, stream)
        cupy.cuda.Device().synchronize()

    return run


def _cupy(frames: list[np.ndarray], staged: bool = False) -> Callable[[], list[int]]:
    buffers = [cupy.empty(frames[0].shape, np.uint8) for _ in range(STREAMS)]
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(STREAMS)]
    staging = [cupyx.empty_like_pinned(frames[0]) for _ in range(STREAMS)]

    def run() -> list[int]:
        totals = []
        for i, frame in enumerate(frames):
            pipeline = i % STREAMS
            with streams[pipeline] as stream:
                if staged:
                    stream.synchronize()
                    np.copyto(staging[pipeline], frame)
                buffers[pipeline].set(staging[pipeline] if staged else frame, stream)
                totals.append(
                    buffers[pipeline].sum()
                )  # with no `out` or `dtype`, CUB does the work
        cupy.cuda.Device().synchronize()
        return cupy.stack(totals).get().tolist()

    return run


def _torch(frames: list[torch.Tensor], staged: bool = False) -> Callable[[], list[int]]:
    buffers = [torch.empty_like(frames[0], device="cuda") for _ in range(STREAMS)]
    streams = [torch.cuda.Stream() for _ in range(STREAMS)]
    staging = [torch.empty_like(frames[0]).pin_memory() for _ in range(STREAMS)]
    totals = torch.zeros(len(frames), dtype=torch.int32, device="cuda")
    slots = list(totals)

    def run() -> list[int]:
        totals.zero_()
        torch.cuda.synchronize()
        for i, frame in enumerate(frames):
            pipeline = i % STREAMS
            torch.cuda.set_stream(streams[pipeline])  # far cheaper than `with torch.cuda.stream`
            if staged:
                streams[pipeline].synchronize()
                staging[pipeline].copy_(frame)  # PyTorch shares this among its CPU threads
            buffers[pipeline].copy_(staging[pipeline] if staged else frame, non_blocking=True)
            torch.sum(buffers[pipeline], (0, 1), dtype=torch.int32, out=slots[i])
        torch.cuda.set_stream(torch.cuda.default_stream())
        torch.cuda.synchronize()
        return totals.tolist()

    return run


def _one_by_one(
    queue: Callable[[int, Any], None], wait: list[Any], results: np.ndarray, frames: list
) -> Callable[[], list[int]]:
    """Returns a loop that reads each result before reusing its stream, as the Offloader does."""

    def run() -> list[int]:
        totals = []
        for i in range(len(frames) + STREAMS):
            pipeline = i % STREAMS
            if i >= STREAMS:
                wait[pipeline].synchronize()
                totals.append(results.item(pipeline))
            if i < len(frames):
                queue(pipeline, frames[i])
        torch.cuda.set_stream(torch.cuda.default_stream())
        return totals

    return run


def _cupy_one_by_one(frames: list[np.ndarray]) -> Callable[[], list[int]]:
    buffers = [cupy.empty(frames[0].shape, np.uint8) for _ in range(STREAMS)]
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(STREAMS)]
    results = cupyx.empty_pinned(STREAMS, np.uint64)
    address = results.ctypes.data

    def queue(pipeline: int, frame: np.ndarray) -> None:
        with streams[pipeline] as stream:
            buffers[pipeline].set(frame, stream)
            buffers[pipeline].sum().data.copy_to_host_async(address + 8 * pipeline, 8, stream)

    return _one_by_one(queue, streams, results, frames)


def _torch_one_by_one(frames: list[torch.Tensor]) -> Callable[[], list[int]]:
    buffers = [torch.empty_like(frames[0], device="cuda") for _ in range(STREAMS)]
    streams = [torch.cuda.Stream() for _ in range(STREAMS)]
    results = torch.empty(STREAMS, dtype=torch.int32).pin_memory()
    slots = list(results)

    def queue(pipeline: int, frame: torch.Tensor) -> None:
        torch.cuda.set_stream(streams[pipeline])
        buffers[pipeline].copy_(frame, non_blocking=True)
        slots[pipeline].copy_(buffers[pipeline].sum(dtype=torch.int32), non_blocking=True)

    return _one_by_one(queue, streams, results.numpy(), frames)


def _record(work: Callable[[], torch.Tensor]) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph, result


def from_pinned(images: list[np.ndarray], in_turn: Callable[[list], list]) -> Contenders:
    for_cupy = [cupyx.empty_like_pinned(image) for image in images]
    for frame, image in zip(for_cupy, images, strict=True):
        frame[:] = image
    tensors = in_turn([torch.from_numpy(image).pin_memory() for image in images])
    return {
        "CuPy, results at the end": _cupy(in_turn(for_cupy)),
        "CuPy, results as they come": _cupy_one_by_one(in_turn(for_cupy)),
        "PyTorch, results at the end": _torch(tensors),
        "PyTorch, results as they come": _torch_one_by_one(tensors),
    }


def from_ordinary(images: list[np.ndarray]) -> Contenders:
    tensors = [torch.from_numpy(image) for image in images]
    return {
        "CuPy, pageable copies": _cupy(images),
        "CuPy, staged by hand": _cupy(images, staged=True),
        "PyTorch, pageable copies": _torch(tensors),
        "PyTorch, staged by hand": _torch(tensors, staged=True),
    }


def from_resident(values: np.ndarray) -> Contenders:
    array, tensor = cupy.asarray(values), torch.from_numpy(values).cuda()
    graph, total = _record(tensor.sum)

    def replay() -> Any:
        graph.replay()
        return total.item()

    return {
        "CuPy .sum().item()": lambda: array.sum().item(),
        "PyTorch .sum().item()": lambda: tensor.sum().item(),
        "PyTorch, graph": replay,
    }

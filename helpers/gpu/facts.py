"""Finds the machine's card, driver and compiler. diagnosis.py says what the facts mean."""

import ctypes
import importlib.util
import os
import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Version = tuple[int, int]

WSL_DRIVER = "/usr/lib/wsl/lib/libcuda.so.1"
SETTINGS = ("CUDA_VISIBLE_DEVICES", "NUMBA_DISABLE_CUDA")
OLDEST_NUMBA_CUDA = (0, 30)
NVIDIA_PCI_VENDOR = "0x10de"
CC_MAJOR, CC_MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


@dataclass(frozen=True)
class Machine:
    """What is known without loading any CUDA library."""

    system: str  # "Linux", "WSL", "Colab", "Windows" or "macOS"
    python: str = "python"
    card_seen: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)
    processor: str = "x86_64"


@dataclass(frozen=True)
class Driver:
    """What the NVIDIA driver says about itself and its first card."""

    cuda: Version  # the newest CUDA that it supports
    status: int = 0  # what cuInit returned
    status_name: str = "CUDA_SUCCESS"
    path: str = ""
    card: str = ""
    capability: Version = (0, 0)


@dataclass(frozen=True)
class Compiler:
    """What happened when numba-cuda and NVIDIA's compiler libraries were loaded."""

    installed: bool
    numpy: Version
    import_error: str = ""
    simulated: bool = False  # numba.cuda is Numba's own simulator
    missing: tuple[str, ...] = ()
    cuda: Version | None = None
    oldest_capability: Version = (0, 0)
    too_old: str = ""  # numba-cuda's version, if the course cannot use it


def one_line(error: BaseException) -> str:
    """Returns an exception as one short line, such as `ValueError: bad size`."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    return text if len(text) <= 300 else text[:300] + "..."


def find_machine() -> Machine:
    if sys.platform == "darwin":
        system = "macOS"
    elif sys.platform == "win32":
        system = "Windows"
    elif "COLAB_RELEASE_TAG" in os.environ:
        system = "Colab"
    else:
        system = "WSL" if "microsoft" in platform.release().lower() else "Linux"
    settings = {name: os.environ[name] for name in SETTINGS if name in os.environ}
    return Machine(system, sys.executable, card_seen(Path("/")), settings, platform.machine())


def card_seen(root: Path) -> bool:
    """Says whether Linux shows an NVIDIA card. The PCI bus lists one even with no driver."""
    if os.path.exists(root / "dev/nvidiactl") or os.path.exists(root / WSL_DRIVER.lstrip("/")):
        return True
    with suppress(OSError):
        for device in (root / "sys/bus/pci/devices").iterdir():
            vendor, kind = (
                (device / name).read_text(encoding="ascii").strip() for name in ("vendor", "class")
            )
            if vendor == NVIDIA_PCI_VENDOR and kind.startswith("0x03"):  # a display controller
                return True
    return False


def find_driver() -> Driver | None:
    """Loads the driver and asks about its first card. Returns None if there is no driver.

    It uses ctypes, because importing Numba only to learn that there is no GPU would be slow.
    """
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return ask_driver(library, _loaded_driver_path())


def ask_driver(library: Any, path: str) -> Driver:
    """Asks a loaded driver about itself and its first card, without creating a context."""

    def number(function: Any, *arguments: int) -> int:
        answer = ctypes.c_int()
        function(ctypes.pointer(answer), *arguments)
        return answer.value

    major, rest = divmod(number(library.cuDriverGetVersion), 1000)  # 12040 is CUDA 12.4
    cuda = (major, rest // 10)
    if status := library.cuInit(0):
        status_name = ctypes.c_char_p(b"an error")
        library.cuGetErrorName(status, ctypes.pointer(status_name))
        return Driver(cuda, status, (status_name.value or b"an error").decode("ascii"), path)

    device = number(library.cuDeviceGet, 0)
    name = ctypes.create_string_buffer(256)
    library.cuDeviceGetName(name, len(name), device)
    capability = (
        number(library.cuDeviceGetAttribute, CC_MAJOR, device),
        number(library.cuDeviceGetAttribute, CC_MINOR, device),
    )
    return Driver(cuda, path=path, card=name.value.decode(errors="replace"), capability=capability)


def _loaded_driver_path() -> str:
    with suppress(OSError):
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            if b"/libcuda.so" in line:
                return os.fsdecode(line[line.index(b"/") :])
    return ""


def _major_and_minor(version: str) -> Version:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)


def find_compiler() -> Compiler:
    """Imports numba-cuda and loads each library that it compiles with. It compiles nothing."""
    import numpy

    numpy_version = _major_and_minor(numpy.__version__)
    # Without numba-cuda, `numba.cuda` still imports: it is Numba's old built-in target.
    if importlib.util.find_spec("numba_cuda") is None:
        return Compiler(installed=False, numpy=numpy_version)
    try:
        import numba_cuda

        if _major_and_minor(numba_cuda.__version__) < OLDEST_NUMBA_CUDA:
            return Compiler(True, numpy_version, too_old=numba_cuda.__version__)

        from cuda.bindings import nvjitlink
        from numba.cuda import config
        from numba.cuda.cudadrv import libs, nvrtc, nvvm
    except Exception as error:
        return Compiler(True, numpy_version, import_error=one_line(error))
    if config.ENABLE_CUDASIM:
        return Compiler(True, numpy_version, simulated=True)

    loaders = {
        "NVVM": nvvm.NVVM,
        "NVRTC": nvrtc._get_nvrtc_version,
        "nvJitLink": nvjitlink.version,
        "libdevice": lambda: os.stat(libs.get_libdevice()),
    }
    missing = []
    for name, load in loaders.items():
        try:
            load()
        except Exception:  # each library has its own ways to say "not found"
            missing.append(name)
    if missing:
        return Compiler(True, numpy_version, missing=tuple(missing))
    return Compiler(
        True,
        numpy_version,
        cuda=nvrtc._get_nvrtc_version(),
        oldest_capability=nvrtc.get_lowest_supported_cc(),
    )

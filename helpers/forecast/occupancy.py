"""Works out how many blocks fit on one multiprocessor, by the rules of `cuda_occupancy.h`."""

from helpers.forecast.cards import Card

SCHEDULERS = 4  # in a multiprocessor. Each has a quarter of the registers, for its own warps.
REGISTER_UNIT = 256  # a warp gets its registers in multiples of this


def _rounded_up(amount: int, unit: int) -> int:
    return -(-amount // unit) * unit


def shared_bytes_taken(card: Card, shared_bytes: int) -> int:
    """Returns the shared memory that a block takes. From 8.0 on, CUDA adds 1 KiB of its own."""
    if card.compute_capability >= (8, 0):
        return _rounded_up(shared_bytes + 1024, 128)
    return _rounded_up(shared_bytes, 256)


def available(card: Card) -> dict[str, int]:
    """Returns how much one multiprocessor has of each resource."""
    return {
        "threads": card.most_threads,
        "blocks": card.most_blocks,
        "registers": card.registers,
        "shared memory": card.shared_bytes,
    }


def taken_by_a_block(card: Card, threads: int, registers: int, shared_bytes: int) -> dict[str, int]:
    """Returns how much one block takes of each resource, when the card has rounded it up."""
    warps = -(-threads // 32)
    return {
        "threads": 32 * warps,
        "blocks": 1,
        "registers": warps * _rounded_up(32 * max(registers, 1), REGISTER_UNIT),
        "shared memory": shared_bytes_taken(card, shared_bytes),
    }


def blocks_that_fit(card: Card, threads: int, registers: int, shared_bytes: int) -> dict[str, int]:
    """Returns the blocks that each resource has room for. The smallest number decides.

    >>> from helpers.forecast import cards
    >>> blocks_that_fit(cards.load("H100"), threads=256, registers=80, shared_bytes=8192)
    {'threads': 8, 'blocks': 32, 'registers': 3, 'shared memory': 25}
    """
    taken = taken_by_a_block(card, threads, registers, shared_bytes)
    room = {name: amount // max(taken[name], 1) for name, amount in available(card).items()}
    warps = taken["threads"] // 32
    warps_of_a_scheduler = card.registers // SCHEDULERS // (taken["registers"] // warps)
    return room | {"registers": warps_of_a_scheduler * SCHEDULERS // warps}

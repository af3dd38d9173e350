"""Contexts, which are slow to make and hold scratch memory, are kept from call to call."""

import atexit
import functools
import re
import threading

from gbio import _core

# This handle names another stream in each thread, and streams must not share scratch memory.
_PER_THREAD_STREAM = 2


@functools.lru_cache(maxsize=32)
def _cached(
    ordinal: int | None, threads: int, stream: int | None, thread: int | None
) -> tuple[list[object], _core.Context]:
    # A tuple frees its last item first, so the context ends before its stream can.
    return [], _core.Context(ordinal, threads, stream)


def context(
    ordinal: int | None, threads: int = 0, stream: int | None = None, owner: object = None
) -> _core.Context:
    """A GPU's context, or the CPU's. The `owner` of a stream lives as long as its context."""
    thread = threading.get_native_id() if stream == _PER_THREAD_STREAM else None
    owners, found = _cached(ordinal, threads, stream, thread)
    if not owners:
        owners.append(owner)
    return found


def named_context(device: str, threads: int) -> _core.Context:
    if device == "auto":
        device = "gpu" if _core.gpu_count() > 0 else "cpu"
    if device == "cpu":
        return context(None, threads)
    if gpu := re.fullmatch(r"(?:gpu|cuda)(?::([0-9]{1,6}))?", device):
        return context(int(gpu[1] or 0), threads)
    raise ValueError(f"device is {device!r}, not 'auto', 'cpu', 'gpu' or 'gpu:N'")


def checked_budget(memory_budget: int) -> int:
    if memory_budget < 0:
        raise ValueError(f"memory_budget is {memory_budget}, below 0")
    return memory_budget


def release_memory() -> None:
    """Frees the memory that gbio keeps for later calls, and lets go of the streams it was given."""
    _cached.cache_clear()


# The contexts must end while CUDA is still loaded.
atexit.register(release_memory)

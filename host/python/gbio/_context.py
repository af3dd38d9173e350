"""Contexts, which are slow to make and hold scratch memory, are kept from call to call."""

import atexit
import functools
import re
import threading
import weakref

from gbio import _core

# This handle names another stream in each thread, and streams must not share scratch memory.
_PER_THREAD_STREAM = 2


# The ordinal, the threads, the stream, and the thread if the stream is its own.
_Key = tuple[int | None, int, int | None, int | None]
# The stream's owner and the context. A tuple frees its last item first, so the context ends first.
_Entry = tuple[list[object], _core.Context]

# These stay however many other streams are used.
_reserved: dict[_Key, _Entry] = {}


class _Context(_core.Context):
    """A subclass can be referred to weakly."""


_living: weakref.WeakSet[_Context] = weakref.WeakSet()


@functools.lru_cache(maxsize=32)
def _recent(key: _Key) -> _Entry:
    made = _Context(*key[:3])
    _living.add(made)
    return [], made


def context(
    ordinal: int | None,
    threads: int = 0,
    stream: int | None = None,
    owner: object = None,
    *,
    keep: bool = False,
) -> _core.Context:
    """A GPU's context, or the CPU's. The `owner` of a stream lives as long as its context."""
    thread = threading.get_native_id() if stream == _PER_THREAD_STREAM else None
    key = (ordinal, threads, stream, thread)
    owners, found = entry = _reserved.get(key) or _recent(key)
    if not owners:
        owners.append(owner)
    if keep:
        _reserved[key] = entry
    return found


def gpu_ordinal(device: str) -> int | None:
    """That of a name like "gpu:1", or None if `device` is no such name."""
    gpu = re.fullmatch(r"(?:gpu|cuda)(?::([0-9]{1,6}))?", device)
    return int(gpu[1] or 0) if gpu else None


def named_context(device: str, threads: int) -> _core.Context:
    """Work for "auto" begins on the CPU, and moves once its size is known."""
    ordinal = gpu_ordinal(device)
    if ordinal is None and device not in ("auto", "cpu"):
        raise ValueError(f"device is {device!r}, not 'auto', 'cpu', 'gpu' or 'gpu:N'")
    return context(ordinal, threads)


def checked_budget(memory_budget: int) -> int:
    if not hasattr(memory_budget, "__index__"):
        raise TypeError(f"memory_budget is {memory_budget!r}, not a whole number of bytes")
    if memory_budget < 0:
        raise ValueError(f"memory_budget is {memory_budget}, below 0")
    return memory_budget


def _end_contexts() -> None:
    _reserved.clear()
    _recent.cache_clear()


def release_memory() -> None:
    """Frees the memory that gbio keeps for later calls, and lets go of the streams it was given.

    Scratch memory that a captured call uses is never freed, so its graph can still be replayed.
    """
    # A pool gives back only what it has seen freed, so each context waits for its own stream.
    for living in list(_living):
        living.release_memory()
    _end_contexts()


# The contexts must end while CUDA is still loaded.
atexit.register(_end_contexts)

"""Polishing a draft with reads."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gbio import _core
from gbio._context import checked_budget, named_context

File = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class Polished(NamedTuple):
    """A sequence of the draft after polishing. `header` is racon's FASTA header, without the >."""

    name: str
    bases: str
    header: str
    overlaps: int
    windows: int
    polished_windows: int


def polish(
    reads: File | Sequence[File],
    overlaps: File,
    draft: File,
    *,
    reference: File = "",
    window_length: int = 500,
    quality_threshold: float = 10.0,
    error_threshold: float = 0.3,
    match: int = 3,
    mismatch: int = -5,
    gap: int = -4,
    trim: bool = True,
    fragment_correction: bool = False,
    include_unpolished: bool = False,
    device: str | Sequence[str] = "auto",
    threads: int = 0,
    memory_budget: int = 0,
    progress: Callable[[int, int], object] | None = None,
) -> list[Polished]:
    """Polishes a draft, with racon's files, options and results.

    `reads` is a file or a folder, or a list of them. `reference` is the FASTA that a CRAM of aligned
    reads was made with, if that is not the draft.
    `device` may list several, which share the work with `threads` host threads each.
    `memory_budget` caps the bytes of host memory, apart from the results. `progress` is called with
    the windows done and their total. Where racon's rules do damage, there is a warning.
    """
    read_files = [reads] if isinstance(reads, str | bytes | os.PathLike) else list(reads)
    if not read_files:
        raise ValueError("reads is an empty list")
    files = [os.fsencode(file) for file in (overlaps, draft, reference, *read_files)]
    for file in files:
        if b"\0" in file:
            raise ValueError(f"the path {file!r} holds a null byte")
    devices = [device] if isinstance(device, str) else list(device)
    automatic = devices == ["auto"]
    if not automatic and "auto" in devices and (best := _core.best_gpu()) >= 0:
        devices = [f"gpu:{best}" if name == "auto" else name for name in devices]
    results, notes = _core.polish(
        [named_context(name, threads) for name in devices],
        automatic,
        files,
        scores=(match, mismatch, gap, None, None, None),
        window_length=window_length,
        quality_threshold=quality_threshold,
        error_threshold=error_threshold,
        trim=trim,
        fragment_correction=fragment_correction,
        include_unpolished=include_unpolished,
        memory_budget=checked_budget(memory_budget),
        progress=progress,
    )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return [Polished(*fields) for fields in results]

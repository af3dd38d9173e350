"""Polishing a draft with reads."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from gbio import _core
from gbio._context import checked_budget, named_context

Text = str | bytes
File = Text | os.PathLike[str] | os.PathLike[bytes]
# Bases by name, or records of a name, bases and perhaps Phred+33 qualities.
Sequences = Mapping[str, Text] | Iterable[tuple[str, Text] | tuple[str, Text, Text | None]]

_FORMS = ("overlaps", "reads", "alignments")  # In the order of the C++ forms.
_METHODS = ("racon", "accurate")


class PolishOverlap(NamedTuple):
    """Half-open intervals on the forward strands, as in PAF. Sequences go by their index."""

    read: int
    read_begin: int
    read_end: int
    target: int
    target_begin: int
    target_end: int
    reverse: bool = False


class PolishAlignment(NamedTuple):
    """A read as SAM has it, on its target's strand. `target` is an index into the draft, and
    `position` counts from 0."""

    target: int
    position: int
    cigar: Text
    bases: Text
    qualities: Text | None = None
    reverse: bool = False


class PolishChange(NamedTuple):
    """A record of VCF, whose position counts from 0 in the draft that was given."""

    position: int
    draft: str
    polished: str
    quality: int


class _PolishedFields(NamedTuple):
    name: str
    bases: str
    header: str
    overlaps: int
    windows: int
    polished_windows: int


class Polished(_PolishedFields):
    """A sequence of the draft after polishing. `header` is racon's FASTA header, without the >.

    `qualities` and `changes` are not among the tuple's items, and are None unless asked for.
    """

    qualities: str | None = None
    changes: list[PolishChange] | None = None


class PolishResults(list[Polished]):
    """The polished sequences, the bases that each round changed, and any preset of the mapper."""

    changed_bases: list[int]
    preset: str | None


def _path(file: File) -> bytes:
    path = os.fsencode(file)
    if b"\0" in path:
        raise ValueError(f"the path {path!r} holds a null byte")
    return path


def _bytes(text: Text | None) -> bytes:
    if not isinstance(text, str | bytes | None):
        raise TypeError(f"expected str or bytes, not {type(text).__name__}")
    return text.encode("ascii") if isinstance(text, str) else text or b""


def _record(name: str, bases: Text, qualities: Text | None = None) -> tuple[bytes, bytes, bytes]:
    return os.fsencode(name), _bytes(bases), _bytes(qualities)


def _alignment(*fields: Any) -> tuple[int, int, bytes, bytes, bytes, bool]:
    target, position, cigar, bases, qualities, reverse = PolishAlignment(*fields)
    return target, position, _bytes(cigar), _bytes(bases), _bytes(qualities), bool(reverse)


def _source(
    argument: str, given: Any, convert: Callable[..., Any], several_files: bool = False
) -> tuple[list[bytes], list[Any]]:
    """Its paths, or else its items in memory."""
    if given is None:
        return [], []
    if isinstance(given, str | bytes | os.PathLike):
        return [_path(given)], []
    items = list(given.items() if isinstance(given, Mapping) else given)
    if not items:
        raise ValueError(f"{argument} is an empty list")
    are_files = [isinstance(item, str | bytes | os.PathLike) for item in items]
    if several_files and all(are_files):
        return [_path(item) for item in items], []
    if any(are_files):
        raise TypeError(f"{argument} must be a file, or hold only tuples")
    return [], [convert(*item) for item in items]


def polish(
    reads: File | Sequence[File] | Sequences | None = None,
    overlaps: File | Iterable[PolishOverlap] | None = None,
    draft: File | Sequences | None = None,
    *,
    alignments: File | Iterable[PolishAlignment] | None = None,
    method: Literal["racon", "accurate"] | None = None,
    rounds: int = 1,
    preset: Literal["map-ont", "map-hifi", "map-pb"] | None = None,
    qualities: bool = False,
    changes: bool = False,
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
) -> PolishResults:
    """Polishes a draft with `reads`, which gbio maps, or with the reads in `alignments`. Both use
    the accurate method. With `reads` and `overlaps`, it has racon's method and results.

    Each input is a file or data in memory; `reads` may also be a folder, or a list of files and
    folders. Sequences in memory are a dict of bases by name, or tuples of a name, bases and perhaps
    qualities. `reference` is the FASTA that a CRAM was made with, if that is not the draft.
    `qualities` and `changes` ask the accurate method for those of each result.
    `device` may list several, which share the work with `threads` host threads each.
    `memory_budget` caps the bytes of host memory, apart from the results. `progress` is called with
    the windows done in this round and their total. Where polishing does damage, there is a warning.
    """
    has_both = alignments is not None and overlaps is not None
    if draft is None or (reads is None) == (alignments is None) or has_both:
        raise TypeError("polish needs a draft, and reads, reads and overlaps, or alignments")
    if method not in (None, *_METHODS):
        raise ValueError(f"method is {method!r}, not one of {_METHODS}")
    form = "alignments" if reads is None else "reads" if overlaps is None else "overlaps"
    draft_source = _source("draft", draft, _record)
    read_source = _source("reads", reads, _record, several_files=True)
    overlap_source = _source("overlaps", overlaps, PolishOverlap)
    if overlap_source[1] and (draft_source[0] or read_source[0]):
        raise TypeError("overlaps in memory need the reads and the draft in memory too")
    devices = [device] if isinstance(device, str) else list(device)
    automatic = devices == ["auto"]
    if not automatic and "auto" in devices and (best := _core.best_gpu()) >= 0:
        devices = [f"gpu:{best}" if name == "auto" else name for name in devices]
    contigs, notes, changed_bases, used_preset = _core.polish(
        [named_context(name, threads) for name in devices],
        automatic,
        _FORMS.index(form),
        draft_source,
        read_source,
        overlap_source,
        _source("alignments", alignments, _alignment),
        _path(reference),
        method=None if method is None else _METHODS.index(method),
        rounds=rounds,
        preset=preset or "",
        qualities=qualities,
        changes=changes,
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
    results = PolishResults()
    results.changed_bases, results.preset = changed_bases, used_preset or None
    for fields, its_qualities, its_changes in contigs:
        results.append(contig := Polished(*fields))
        if qualities:
            contig.qualities = its_qualities
        if changes:
            contig.changes = [PolishChange(*change) for change in its_changes]
    return results

"""Pairwise alignment."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, overload

from gbio import _core
from gbio._context import checked_budget, context, named_context

# Each in the order of its C++ enumeration or struct.
_MODES = ("global", "local", "extend")
_TIES = ("parasail", "left", "right")
_RESULTS = ("scores", "intervals", "cigars")
_ENDS = ("qb", "qe", "tb", "te")

_STOPPED = 1
_OVER_BUDGET = 3


class Alignment(NamedTuple):
    """One pair's result. Intervals are 0-based and half-open; what was not computed is None."""

    score: int
    query_begin: int | None
    query_end: int | None
    target_begin: int | None
    target_end: int | None
    cigar: str | None
    stopped: bool
    """The band or the z-drop ended the search, at the best cell until then."""


class Alignments(Sequence[Alignment]):
    """The results of a batch. An item whose pair exceeded the memory budget raises MemoryError.

    `scores`, `status` and `intervals`, which has four numbers for each pair, are views of 32-bit
    integers that `numpy.asarray` takes without a copy.
    """

    def __init__(self, arrays: tuple[bytes, bytes, bytes, bytes, bytes, bool], eqx: bool) -> None:
        self._arrays = arrays
        self._eqx = eqx

    @property
    def scores(self) -> memoryview:
        return memoryview(self._arrays[0]).cast("i")

    @property
    def status(self) -> memoryview:
        """0, or 1 if the search stopped, or 3 if the pair exceeded the budget and has no result."""
        return memoryview(self._arrays[1]).cast("i")

    @property
    def intervals(self) -> memoryview:
        return memoryview(self._arrays[2]).cast("i")

    @property
    def on_gpu(self) -> bool:
        return self._arrays[5]

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Alignments of {len(self)} pairs>"

    @overload
    def __getitem__(self, index: int) -> Alignment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Alignment]: ...
    def __getitem__(self, index: int | slice) -> Alignment | list[Alignment]:
        if isinstance(index, slice):
            return [self[pair] for pair in range(len(self))[index]]
        pair = range(len(self))[index]
        status = self.status[pair]
        if status == _OVER_BUDGET:
            raise MemoryError(f"pair {pair} needs more than the memory budget")
        at: Sequence[int | None] = self.intervals[4 * pair : 4 * pair + 4] or [None] * 4
        cigar = None
        if offsets := memoryview(self._arrays[3]).cast("q"):
            elements = self._arrays[4][4 * offsets[pair] : 4 * offsets[pair + 1]]
            cigar = _core.cigar_text(elements, not self._eqx)
        return Alignment(self.scores[pair], at[0], at[1], at[2], at[3], cigar, status == _STOPPED)


def _place(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, not one of {choices}")
    return choices.index(value)


def _listed(sequences: str | bytes | Iterable[str | bytes]) -> list[str | bytes]:
    return [sequences] if isinstance(sequences, str | bytes) else list(sequences)


def align_batch(
    queries: str | bytes | Iterable[str | bytes],
    targets: str | bytes | Iterable[str | bytes],
    *,
    mode: Literal["global", "local", "extend"] = "global",
    free_ends: str | Iterable[str] = (),
    ties: Literal["parasail", "left", "right"] = "parasail",
    match: int | None = None,
    mismatch: int | None = None,
    other: int | None = None,
    matrix: str | os.PathLike[str] | None = None,
    gap: int = -6,
    extend: int = -2,
    gap2: int | None = None,
    extend2: int | None = None,
    band: int | None = None,
    zdrop: int | None = None,
    end_bonus: int = 0,
    results: Literal["scores", "intervals", "cigars"] = "cigars",
    eqx: bool | None = None,
    device: str = "auto",
    threads: int = 0,
    memory_budget: int = 0,
) -> Alignments:
    """Aligns query i to target i. A single sequence on either side serves every pair.

    The options are those of the command `gbio align`. `free_ends` holds any of "qb", "qe", "tb" and
    "te". Bases score by `match`, `mismatch` and `other`, which default to 2, -4 and 0, or by a
    `matrix`: a name such as "BLOSUM62", or a file in NCBI's format. CIGARs have = and X with
    parasail's ties and M with ksw2's, unless `eqx` says otherwise. `device` is "auto", "cpu", "gpu"
    or "gpu:N".
    """
    if matrix is not None and (match, mismatch, other) != (None, None, None):
        raise ValueError("matrix does not go with match, mismatch or other")
    ends = filter(None, free_ends.split(",")) if isinstance(free_ends, str) else free_ends
    free = {_place("a free end", end, _ENDS) for end in ends}
    options = _core.align_options(
        mode=_place("mode", mode, _MODES),
        free_ends=[end in free for end in range(len(_ENDS))],
        ties=_place("ties", ties, _TIES),
        matrix=None if matrix is None else os.fsencode(matrix),
        numbers=(
            2 if match is None else match,
            -4 if mismatch is None else mismatch,
            other or 0,
            gap,
            extend,
            end_bonus,
        ),
        optional=(gap2, extend2, band, zdrop),
        memory_budget=checked_budget(memory_budget),
    )
    arrays = _core.align(
        named_context(device, threads),
        _listed(queries),
        _listed(targets),
        options,
        _place("results", results, _RESULTS),
        (lambda ordinal: context(ordinal, threads)) if device == "auto" else None,
    )
    return Alignments(arrays, ties == "parasail" if eqx is None else eqx)


def align(query: str | bytes, target: str | bytes, **options: Any) -> Alignment:
    """Aligns one pair, with the options of `align_batch`, which is the fast way for many."""
    return align_batch([query], [target], **options)[0]

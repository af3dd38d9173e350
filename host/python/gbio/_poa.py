"""Partial order alignment."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gbio import _core
from gbio._context import checked_budget, context, named_context

Mode = Literal["global", "local", "semi-global"]

_MODES: tuple[Mode, ...] = ("global", "local", "semi-global")  # In the order of gbio::PoaMode.
_ALGORITHMS: dict[int, Mode] = {0: "local", 1: "global", 2: "semi-global"}


class Read(NamedTuple):
    """A sequence with more than its bases.

    A base weighs its entry in `weight` if that is a sequence, else its Phred+33 quality if there
    are qualities, else `weight`. The span is the half-open part of the backbone that it covers.
    """

    bases: str | bytes
    qualities: str | bytes | None = None
    span: tuple[int, int] | None = None
    weight: int | Sequence[int] = 1


Group = Iterable[str | bytes | Read]
Matrix = str | os.PathLike[str]


def poa_consensus(
    windows: Iterable[Group],
    *,
    match: int = 3,
    mismatch: int = -5,
    gap: int = -4,
    extend: int | None = None,
    gap2: int | None = None,
    extend2: int | None = None,
    mode: Mode = "global",
    plain: bool = False,
    trim: bool = False,
    max_depth: int = 0,
    either_strand: bool = False,
    min_coverage: int | Iterable[int] = 0,
    graph: bool = False,
    banded: bool = False,
    matrix: Matrix | None = None,
    min_coverage_share: float = 0,
    device: str = "auto",
    threads: int = 0,
    memory_budget: int = 0,
) -> list[_core.PoaResult]:
    """The consensus of each window, a backbone and its layers, as racon computes it.

    The options are those of the C++ `PoaOptions`. `min_coverage` is one count, or a count for each
    window. `matrix` names a substitution matrix, such as "BLOSUM62", or a file in NCBI's format.
    `device` is "auto", "cpu", "gpu" or "gpu:N". A window that exceeds the memory budget spoils no
    other: its result is not `ok`, and reading its consensus raises MemoryError.
    """
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, not one of {_MODES}")
    return _core.poa(
        named_context(device, threads),
        windows,
        scores=(match, mismatch, gap, extend, gap2, extend2),
        mode=_MODES.index(mode),
        plain=plain,
        trim=trim,
        max_depth=max_depth,
        either_strand=either_strand,
        min_coverage=0 if isinstance(min_coverage, Iterable) else min_coverage,
        min_coverages=list(min_coverage) if isinstance(min_coverage, Iterable) else [],
        min_coverage_share=min_coverage_share,
        matrix=None if matrix is None else os.fsencode(matrix),
        graph=graph,
        banded=banded,
        memory_budget=checked_budget(memory_budget),
        gpu_context=(lambda ordinal: context(ordinal, threads)) if device == "auto" else None,
    )


def _count(min_coverage: int | None) -> int:
    """pyspoa takes None or a negative number for no minimum."""
    return max(int(min_coverage or 0), 0)


def poa_batch(
    groups: Iterable[Group],
    algorithm: int = 0,
    genmsa: bool = True,
    m: int = 5,
    n: int = -4,
    g: int = -8,
    e: int = -6,
    q: int = -10,
    c: int = -4,
    min_coverage: int | Iterable[int | None] | None = None,
    *,
    matrix: Matrix | None = None,
    min_coverage_share: float = 0,
    device: str = "auto",
    threads: int = 0,
    memory_budget: int = 0,
) -> list[_core.PoaResult]:
    """`poa` for many groups, on a GPU if that is faster. Each has a `consensus` and an `msa`.

    `min_coverage` is one count, or a count for each group.
    """
    if algorithm not in _ALGORITHMS:
        raise ValueError(f"algorithm is {algorithm!r}, not one of {_ALGORITHMS}")
    return poa_consensus(
        groups,
        match=m,
        mismatch=n,
        gap=g,
        extend=e,
        gap2=q,
        extend2=c,
        mode=_ALGORITHMS[algorithm],
        plain=True,
        min_coverage=(
            map(_count, min_coverage)
            if isinstance(min_coverage, Iterable)
            else _count(min_coverage)
        ),
        min_coverage_share=min_coverage_share,
        matrix=matrix,
        graph=bool(genmsa),
        device=device,
        threads=threads,
        memory_budget=memory_budget,
    )


def poa(
    sequences: Group,
    algorithm: int = 0,
    genmsa: bool = True,
    m: int = 5,
    n: int = -4,
    g: int = -8,
    e: int = -6,
    q: int = -10,
    c: int = -4,
    min_coverage: int | None = None,
    *,
    matrix: Matrix | None = None,
    device: str = "cpu",
) -> tuple[str, list[str]]:
    """The consensus and the alignment of one group, with pyspoa's arguments and result.

    `algorithm` is 0 for local, 1 for global and 2 for semi-global alignment; m and n are the match
    and mismatch scores, and g, e, q and c the gap scores. One group cannot fill a GPU, so it runs
    on the CPU unless `device` says otherwise; `poa_batch` is the fast way.
    """
    (result,) = poa_batch(
        [sequences], algorithm, genmsa, m, n, g, e, q, c, min_coverage, matrix=matrix, device=device
    )
    return result.consensus, result.msa

"""The consensus of groups of reads."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gbio import _core
from gbio._context import checked_budget, context, named_context
from gbio._poa import _MODES, Group, Matrix, Mode

Status = Literal["ok", "too few reads", "out of memory"]

# In the order of gbio::GroupStatus.
_STATUSES: tuple[Status, ...] = ("ok", "too few reads", "out of memory")


class Allele(NamedTuple):
    """One consensus of a group, with Phred+33 qualities unless it is a protein.

    `reads` are the indices in the group of its reads. For each of them, `reversed` says whether it
    was given on the other strand, and `alignment` has its row if that was asked for.
    """

    consensus: str
    qualities: str
    reads: list[int]
    reversed: list[bool]
    alignment: list[str]
    aligned_consensus: str
    matches_reference: bool


class GroupResult(NamedTuple):
    """The alleles of a group, from the one with most reads down. It has none unless it is "ok"."""

    status: Status
    alleles: list[Allele]
    dropped: int
    on_gpu: bool
    bytes_needed: int

    @property
    def consensus(self) -> str:
        """That of the first allele. Without one, this raises the reason."""
        if self.status == "out of memory":
            raise MemoryError(f"the group needs at least {self.bytes_needed} bytes")
        if not self.alleles:
            raise ValueError("the group has too few reads")
        return self.alleles[0].consensus


def group_consensus(
    groups: Iterable[Group],
    *,
    min_reads: int = 1,
    alleles: int = 1,
    alignment: bool = False,
    reference: _core.StrandReference | str | Iterable[str] | None = None,
    spanning: bool = False,
    reversed: Sequence[Sequence[bool]] | None = None,
    matrix: Matrix | None = None,
    match: int = 3,
    mismatch: int = -5,
    gap: int | None = None,
    extend: int | None = None,
    gap2: int | None = None,
    extend2: int | None = None,
    mode: Mode | None = None,
    device: str = "auto",
    threads: int = 0,
    memory_budget: int = 0,
) -> list[GroupResult]:
    """The consensus of each group of reads, as `gbio consensus --by` computes it.

    It orients the reads, drops outliers, cuts the ends that few reads cover, and rescores the rest.
    The options are those of the C++ `GroupOptions`. `reference` is one or more sequences, which
    orient the results. `reversed` tells for each read whether an aligner has turned it. The gap
    score is -4, or with a `matrix` -12 and -1 for each further residue.
    """
    if mode is not None and mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, not one of {_MODES}")
    if gap is None and matrix is not None:
        gap, extend = -12, -1 if extend is None else extend
    if reference is not None and not isinstance(reference, _core.StrandReference):
        sequences = [reference] if isinstance(reference, str | os.PathLike) else list(reference)
        # The command's option is a file, as is that of `polish`.
        if any(isinstance(one, os.PathLike) or "." in one or "/" in one for one in sequences):
            raise ValueError("reference must hold bases, not the name of a file")
        reference = _core.StrandReference(sequences)
    results = _core.group_consensus(
        named_context(device, threads),
        groups,
        reversed=reversed,
        scores=(match, mismatch, -4 if gap is None else gap, extend, gap2, extend2),
        matrix=None if matrix is None else os.fsencode(matrix),
        mode=None if mode is None else _MODES.index(mode),
        spanning=spanning,
        min_reads=min_reads,
        alleles=alleles,
        alignment=alignment,
        reference=reference,
        memory_budget=checked_budget(memory_budget),
        gpu_context=(lambda ordinal: context(ordinal, threads)) if device == "auto" else None,
    )
    return [
        GroupResult(_STATUSES[status], list(map(Allele._make, found)), dropped, on_gpu, needed)
        for status, found, dropped, on_gpu, needed in results
    ]

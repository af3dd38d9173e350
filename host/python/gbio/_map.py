"""Mapping long reads, under the names that mappy has."""

import os
import warnings
from collections import abc
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gbio import _core
from gbio._context import context, named_context
from gbio._polish import File

Text = str | bytes
# Bases alone, or a tuple that starts with a name and bases, as mappy.fastx_read yields.
Named = Text | tuple[Text, Text] | tuple[Text, Text, object]


class Mapping(NamedTuple):
    """One line of PAF. Positions count from 0 on the forward strands, and ends are excluded.

    `mlen` and `blen` come from the chain's anchors, since bases are not aligned.
    """

    ctg: str
    ctg_len: int
    r_st: int
    r_en: int
    q_st: int
    q_en: int
    strand: int
    mapq: int
    mlen: int
    blen: int
    is_primary: bool
    score: int
    anchors: int
    divergence: float


def _with_names(sequences: Iterable[Named], unnamed: Text = b"") -> tuple[tuple[Text, Text], ...]:
    if isinstance(sequences, str | bytes):
        raise TypeError("expected several sequences, but got one")
    if isinstance(sequences, abc.Mapping):
        sequences = sequences.items()
    pairs = ((unnamed, one) if isinstance(one, str | bytes) else one for one in sequences)
    return tuple(
        (name.encode(errors="surrogateescape") if isinstance(name, str) else name, bases)
        for name, bases in ((pair[0], pair[1]) for pair in pairs)
    )


class Aligner:
    """An index of targets, against which reads map as with minimap2 without -c or -a.

    The targets are the file `fn_idx_in`, or `seq`: one sequence, pairs of a name and bases, or a
    dictionary. `preset` is "map-ont", "map-hifi", "map-pb", "ava-ont" or "ava-pb", and the options
    that are given outrank it. With "auto", the index is on a GPU if one can be used.
    """

    def __init__(
        self,
        fn_idx_in: File | None = None,
        preset: str | None = None,
        k: int | None = None,
        w: int | None = None,
        min_cnt: int | None = None,
        min_chain_score: int | None = None,
        *,
        bw: int | None = None,
        bw_long: int | None = None,
        best_n: int | None = None,
        max_gap: int | None = None,
        n_threads: int = 0,
        seq: Text | Iterable[Named] | None = None,
        device: str = "auto",
    ) -> None:
        options = _core.MapOptions.preset(preset or "map-ont")
        for part, field, value in (
            (options.sketch, "k", k),
            (options.sketch, "w", w),
            (options.chain, "min_anchors", min_cnt),
            (options.chain, "min_score", min_chain_score),
            (options.chain, "band", bw),
            (options.chain, "long_band", bw_long),
            (options.chain, "max_gap", max_gap),
            (options, "max_secondaries", best_n or None),
            (options, "secondaries", best_n != 0),
        ):
            if value is not None:
                setattr(part, field, value)
        gpu = _core.best_gpu() if device == "auto" else -1
        ctx = context(gpu, n_threads) if gpu >= 0 else named_context(device, n_threads)

        if fn_idx_in is not None and seq is None:
            path = os.fsencode(fn_idx_in)
            if b"\0" in path:
                raise ValueError(f"the path {path!r} holds a null byte")
            self._mapper, warning = _core.Mapper.of_file(ctx, path, options)
            if warning:
                warnings.warn(warning, stacklevel=2)
        elif fn_idx_in is None and seq is not None:
            targets = _with_names([seq] if isinstance(seq, str | bytes) else seq, "N/A")
            self._mapper = _core.Mapper.of_sequences(ctx, targets, options)
        else:
            raise ValueError("give either fn_idx_in or seq")
        self.k = options.sketch.k
        self.w = options.sketch.w
        self.seq_names = self._mapper.names()
        self.n_seq = len(self.seq_names)
        self._targets = list(zip(self.seq_names, self._mapper.lengths(), strict=True))

    def map(self, seq: Text, *, name: Text = "") -> Iterator[Mapping]:
        """The mappings of one read, best first. A GPU is fast only with `map_batch`."""
        return iter(self.map_batch([(name, seq)])[0])

    def map_batch(self, reads: Iterable[Named]) -> list[list[Mapping]]:
        """The mappings of each read. Its name decides between equally good ones."""
        return [
            [Mapping._make(self._targets[hit[0]] + hit[1:]) for hit in hits]
            for hits in self._mapper.map(_with_names(reads))
        ]

    def paf(self, reads: Iterable[Named], *, no_hit: bool = False) -> str:
        """The text that minimap2 prints. With `no_hit`, an unmapped read has a line too."""
        return self._mapper.paf(_with_names(reads), no_hit)

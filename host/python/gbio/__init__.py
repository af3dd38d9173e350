"""Batched GPU kernels for HPC and genomics."""

from gbio._arrays import (
    asum,
    axpy,
    copy,
    dot,
    gemv,
    ger,
    iamax,
    matmul,
    nrm2,
    reserve_scratch,
    scal,
    swap,
    syrk,
    transpose,
    trsm,
)
from gbio._context import release_memory
from gbio._core import DeviceError, PoaGraph, PoaResult, __version__, gpu_count
from gbio._poa import Read, poa, poa_batch, poa_consensus
from gbio._polish import Polished, polish

__all__ = [
    "DeviceError",
    "PoaGraph",
    "PoaResult",
    "Polished",
    "Read",
    "__version__",
    "asum",
    "axpy",
    "copy",
    "dot",
    "gemv",
    "ger",
    "gpu_count",
    "iamax",
    "matmul",
    "nrm2",
    "poa",
    "poa_batch",
    "poa_consensus",
    "polish",
    "release_memory",
    "reserve_scratch",
    "scal",
    "swap",
    "syrk",
    "transpose",
    "trsm",
]

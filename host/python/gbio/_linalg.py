"""Factorisations and solves under the names of `numpy.linalg`, for NumPy, PyTorch and CuPy arrays.

The last two axes are the matrices, and any axes before them are the batch. Inputs are not changed.
Results are new arrays of the same library on the same device, made on its current stream.
"""

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from gbio import _core
from gbio._arrays import Array, _on_its_gpu, _ordinal, _run

# Each element type, and that of its parts.
_REAL_TYPES = {
    "float32": "float32",
    "float64": "float64",
    "complex64": "float32",
    "complex128": "float64",
}


class LinAlgError(ValueError):
    """Some matrices of a batch have no result. `info` has LAPACK's value for each, 0 if it has."""

    info: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class LstsqResult(NamedTuple):
    solution: Any
    residuals: Any
    rank: int
    singular_values: None


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def _library_of(name: str, array: object) -> Any:
    for library, kind in (("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray")):
        if (module := sys.modules.get(library)) and isinstance(array, getattr(module, kind)):
            return module
    raise TypeError(f"{name} is a {type(array).__name__}, not an array of NumPy, PyTorch or CuPy")


def _element_type(library: Any, a: Any, b: Any) -> str:
    """Integers become float64, as in NumPy."""
    name = str(library.promote_types(a.dtype, b.dtype)).removeprefix("torch.")
    if name.startswith(("int", "uint", "bool")):
        return "float64"
    if name not in _REAL_TYPES:
        raise TypeError(f"elements are {name}, not one of {', '.join(_REAL_TYPES)}")
    return name


class _Batch:
    """Makes the arrays of one call, which have a single batch axis, and gives them back theirs."""

    def __init__(self, a: Any, b: Any, shape: tuple[int, ...]) -> None:
        self.library = _library_of("a", a)
        self.dtype = _element_type(self.library, a, b)
        self.real = _REAL_TYPES[self.dtype]
        self.shape = shape
        self.rows, self.cols = a.shape[-2:]
        self._like = a

    def new(self, dtype: str, *axes: int) -> Any:
        shape, element = (math.prod(self.shape), *axes), getattr(self.library, dtype)
        if hasattr(self._like, "new_empty"):
            return self._like.new_empty(shape, dtype=element)
        return self.library.empty(shape, element)

    def copy(self, matrices: Any, rows: int | None = None) -> Any:
        """With `rows`, the copies are that tall, and the matrices fill their tops."""
        height, width = matrices.shape[-2:]
        copies = self.new(self.dtype, height if rows is None else rows, width)
        self.shaped(copies)[..., :height, :] = matrices
        return copies

    def shaped(self, array: Any) -> Any:
        return array.reshape((*self.shape, *array.shape[1:]))

    def judged(self, array: Any, info: Any, check: bool, fault: str) -> Any:
        """Raises if an entry has failed, or without `check` fills those entries with NaN."""
        failed = info != 0
        if not check:
            failed = failed.reshape((len(failed),) + (1,) * (array.ndim - 1))
            return self.shaped(self.library.where(failed, math.nan, array))
        if failed.any():
            first = int((failed * 1).argmax())
            error = LinAlgError(f"entry {first} of a {fault} ({int(failed.sum())} in all)")
            error.info = self.shaped(info) if len(info) == len(array) else info[0]
            raise error
        return self.shaped(array)


def _broadcast(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    pairs = list(zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b, strict=True))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        raise ValueError(f"the batch axes of a are {a}, and do not go with {b} of b")
    return tuple(y if x == 1 else x for x, y in pairs)


@contextlib.contextmanager
def _batch_of(a: Any, b: Any = None, *, square: bool = True) -> Iterator[_Batch]:
    library = _library_of("a", a)
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise ValueError(f"a has the shape {tuple(a.shape)}, but its last two axes must be {kind}")
    ordinal = _ordinal("a", a)
    if b is None:
        b = a
    elif _library_of("b", b) is not library or _ordinal("b", b) != ordinal:
        raise ValueError("a and b must be arrays of one library on one device")
    elif b.ndim < 2 or b.shape[-2] != a.shape[-2]:
        raise ValueError(f"b has the shape {tuple(b.shape)}, but a has {a.shape[-2]} rows")
    with contextlib.nullcontext() if ordinal is None else _on_its_gpu(a, ordinal):
        yield _Batch(a, b, _broadcast(tuple(a.shape[:-2]), tuple(b.shape[:-2])))


def _as_columns(b: Any) -> tuple[Any, bool]:
    """b as matrices, and whether it was a single vector."""
    _library_of("b", b)
    return (b[:, None], True) if b.ndim == 1 else (b, False)


def _lu(batch: _Batch, a: Array) -> tuple[Any, Any, Any]:
    factors, pivots, info = batch.copy(a), batch.new("int32", batch.rows), batch.new("int32")
    _run(_core.getrf, None, a=factors, pivots=pivots, info=info)
    return factors, pivots, info


def solve(a: Array, b: Array, *, check: bool = True) -> Any:
    """The x of a @ x = b, where b is one vector or has the shape (..., n, k).

    A singular matrix raises `LinAlgError`, for which the call waits for the GPU. With
    `check=False` it does not wait, and that entry's result is NaN. The same holds for the other
    functions that have `check`.
    """
    sides, is_vector = _as_columns(b)
    with _batch_of(a, sides) as batch, _batch_of(a) as own:
        x = batch.copy(sides)
        if math.prod(own.shape) == 1 and len(x) > 1:
            own.dtype = batch.dtype
            factors, pivots, info = _lu(own, a)
            _run(_core.getrs, None, a=factors, pivots=pivots, b=x)
        else:
            pivots, info = batch.new("int32", batch.rows), batch.new("int32")
            _run(_core.gesv, None, a=batch.copy(a), pivots=pivots, b=x, info=info)
        x = batch.judged(x, info, check, "is singular")
        return x[..., 0] if is_vector else x


def inv(a: Array, *, check: bool = True) -> Any:
    """The inverse of each matrix."""
    with _batch_of(a) as batch:
        factors, pivots, info = _lu(batch, a)
        inverse = batch.new(batch.dtype, batch.rows, batch.cols)
        _run(_core.getri, None, a=factors, pivots=pivots, inverse=inverse, info=info)
        return batch.judged(inverse, info, check, "is singular")


def slogdet(a: Array) -> SlogdetResult:
    """Each determinant as sign * exp(logabsdet). A singular matrix has the sign 0."""
    with _batch_of(a) as batch:
        factors, pivots, _ = _lu(batch, a)
        sign, logarithm = batch.new(batch.dtype), batch.new(batch.real)
        _run(_core.logdet, None, a=factors, pivots=pivots, sign=sign, logarithm=logarithm)
        return SlogdetResult(batch.shaped(sign), batch.shaped(logarithm))


def cholesky(a: Array, *, upper: bool = False, check: bool = True) -> Any:
    """The L of a = L @ L.H, from a's lower triangle, or with `upper` the U of a = U.H @ U."""
    with _batch_of(a) as batch:
        factors, info = batch.copy(a), batch.new("int32")
        _run(_core.potrf, None, upper, a=factors, info=info)
        triangle = batch.library.triu(factors) if upper else batch.library.tril(factors)
        return batch.judged(triangle, info, check, "is not positive definite")


def qr(a: Array, mode: str = "reduced") -> Any:
    """Q and R with a = Q @ R. Q has min(m, n) columns, or m if `mode` is "complete".

    With the mode "r", it returns R alone.
    """
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode is {mode!r}, not 'reduced', 'complete' or 'r'")
    with _batch_of(a, square=False) as batch:
        count = min(batch.rows, batch.cols)
        width = batch.rows if mode == "complete" else count
        factors, tau = batch.copy(a), batch.new(batch.dtype, count)
        _run(_core.geqrf, None, a=factors, tau=tau)
        r = batch.shaped(batch.library.triu(factors[:, :width]))
        if mode == "r":
            return r
        q = factors
        if width != batch.cols:
            q = batch.new(batch.dtype, batch.rows, width)
            q[..., :count] = factors[..., :count]
        _run(_core.orgqr, None, a=q, tau=tau)
        return QRResult(batch.shaped(q), r)


def lstsq(a: Array, b: Array, rcond: float | None = None, *, check: bool = True) -> LstsqResult:
    """The x that minimises |a @ x - b|, or if a is wide the shortest x with a @ x = b.

    Unlike NumPy's, it takes batches, needs matrices of full rank, and finds no singular values. A
    matrix fails if a diagonal element of its triangular factor is at most `rcond` times another.
    The residuals are the sums of squares of a @ x - b, one for each column of b.
    """
    sides, is_vector = _as_columns(b)
    with _batch_of(a, sides, square=False) as batch:
        rank, longer = sorted((batch.rows, batch.cols))
        factors, x, info = batch.copy(a), batch.copy(sides, longer), batch.new("int32")
        _run(_core.gels, None, a=factors, b=x, info=info)
        if rank > 0:
            epsilon = float(batch.library.finfo(getattr(batch.library, batch.real)).eps)
            ratio = epsilon * longer if rcond is None else epsilon if rcond < 0 else rcond
            diagonal = abs(factors.diagonal(0, 1, 2))
            is_negligible = diagonal <= ratio * batch.library.amax(diagonal, 1)[:, None]
            info[:] = ((is_negligible * 1).argmax(1) + 1) * is_negligible.any(1)
        x = batch.judged(x, info, check, "is not of full rank")
        solution, residuals = x[..., : batch.cols, :], (abs(x[..., batch.cols :, :]) ** 2).sum(-2)
        return LstsqResult(solution[..., 0] if is_vector else solution, residuals, rank, None)


def _spectrum(a: Array, triangle: str, check: bool, with_vectors: bool) -> EighResult:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO is {triangle!r}, not 'L' or 'U'")
    with _batch_of(a) as batch:
        vectors, values, info = batch.copy(a), batch.new(batch.real, batch.rows), batch.new("int32")
        upper = triangle.upper() == "U"
        _run(_core.syev, None, with_vectors, upper, a=vectors, values=values, info=info)
        fault = "is not finite, or its eigenvalues did not converge"
        if with_vectors and not check:
            return EighResult(
                *(batch.judged(part, info, check, fault) for part in (values, vectors))
            )
        return EighResult(batch.judged(values, info, check, fault), batch.shaped(vectors))


def eigh(a: Array, UPLO: str = "L", *, check: bool = True) -> EighResult:
    """The ascending eigenvalues of each Hermitian matrix, and its eigenvectors as columns.

    `UPLO` names the triangle that is read.
    """
    return _spectrum(a, UPLO, check, with_vectors=True)


def eigvalsh(a: Array, UPLO: str = "L", *, check: bool = True) -> Any:
    """The eigenvalues of `eigh`, without its vectors."""
    return _spectrum(a, UPLO, check, with_vectors=False).eigenvalues

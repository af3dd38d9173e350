"""Vector and matrix routines on NumPy, PyTorch, CuPy or any other DLPack arrays, without copies.

An array may have a leading batch axis; an input without one, or with one entry, serves every entry.
The last array is the output, which the call returns. Where it is optional, the default is a new
array of the first input's library. All arrays are on one device, where the routine runs. On a GPU
it is enqueued on `stream`, by default the current stream of the output's library, and the call
returns at once.
"""

import contextlib
import sys
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from gbio import _core
from gbio._context import context, gpu_ordinal


class Array(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


Out = TypeVar("Out", bound=Array)

# DLPack's device types: the CPU and pinned memory; CUDA's own and managed memory.
_HOST = (1, 3)
_CUDA = (2, 13)
# Both DLPack and CUDA take this for the default stream.
_LEGACY_STREAM = 1


def _ordinal(name: str, array: Array) -> int | None:
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{name} is a {type(array).__name__}, not an array that supports DLPack")
    kind, ordinal = array.__dlpack_device__()
    if kind not in _HOST + _CUDA:
        raise ValueError(f"{name} is on a device of DLPack type {kind}, neither CPU nor CUDA")
    return ordinal if kind in _CUDA else None


def _current_stream(array: Array, ordinal: int) -> object:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return torch.cuda.current_stream(ordinal)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return cupy.cuda.get_current_stream(ordinal)
    return _LEGACY_STREAM


def _handle(stream: object) -> int:
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"stream is {stream!r}, not a PyTorch or CuPy stream or a cudaStream_t")
    return handle or _LEGACY_STREAM


def _refuse_lazy_tensor(name: str, array: Array) -> None:
    """DLPack carries none of these marks, and a result that ignored them would be wrong."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        if array.requires_grad or array.is_conj() or array.is_neg():
            raise ValueError(f"{name} needs detach(), resolve_conj() or resolve_neg() first")


def _on_its_gpu(array: Array, ordinal: int) -> contextlib.AbstractContextManager[object]:
    """PyTorch exports a tensor only from the current GPU, and both libraries wait on its stream."""
    scope: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        scope = torch.cuda.device(ordinal)
    elif (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        scope = cupy.cuda.Device(ordinal)
    return scope


def _export(array: Array, ordinal: int, handle: int) -> object:
    """The array's library makes the stream wait for its own work on the array."""
    with _on_its_gpu(array, ordinal):
        try:
            # Only this version tells that an array is read-only.
            return array.__dlpack__(stream=handle, max_version=(1, 0))
        except TypeError:
            return array.__dlpack__(stream=handle)


def _run(routine: Callable[..., None], stream: object, *values: complex, **arrays: Array) -> None:
    ordinals = {name: _ordinal(name, array) for name, array in arrays.items()}
    *_, last = arrays
    ordinal = ordinals[last]
    if any(other != ordinal for other in ordinals.values()):
        places = (
            f"{name} on {'the CPU' if at is None else f'GPU {at}'}" for name, at in ordinals.items()
        )
        raise ValueError("the arrays must be on one device: " + ", ".join(places))
    if not getattr(getattr(arrays[last], "flags", None), "writeable", True):
        raise ValueError(f"{last} is read-only")
    for name, array in arrays.items():
        _refuse_lazy_tensor(name, array)
    if ordinal is None:
        return routine(context(None), *values, *arrays.values())
    if stream is None:
        stream = _current_stream(arrays[last], ordinal)
    handle = _handle(stream)
    capsules = [_export(array, ordinal, handle) for array in arrays.values()]
    routine(context(ordinal, stream=handle, owner=stream), *values, *capsules)


def _shapes(axes: int, **arrays: Any) -> list[tuple[int, ...]]:
    """The batch axis that these inputs call for, if any, and then the shape of an entry of each."""
    for name, array in arrays.items():
        _ordinal(name, array)
        if array.ndim not in (axes, axes + 1):
            raise ValueError(f"{name} has {array.ndim} axes, not {axes} or {axes + 1}")
    shapes = [tuple(array.shape) for array in arrays.values()]
    return [_common(*(shape[:-axes] for shape in shapes)), *(shape[-axes:] for shape in shapes)]


def _common(*batches: tuple[int, ...]) -> tuple[int, ...]:
    """The routine itself refuses counts that disagree."""
    return max(batches, key=lambda batch: (len(batch), batch != (1,)))


def _new(like: Any, shape: tuple[int, ...], kind: str = "same", *, beta: complex = 0) -> Any:
    """An output beside `like`. `kind` is "same", "zeros", "real" or "index"."""
    if beta != 0:
        raise ValueError(f"beta is {beta}, so the output must be given")
    for name, array_type in ("numpy", "ndarray"), ("cupy", "ndarray"), ("torch", "Tensor"):
        if (library := sys.modules.get(name)) and isinstance(like, getattr(library, array_type)):
            break
    else:
        raise TypeError(f"the output must be given, since gbio cannot make a {type(like).__name__}")
    dtype = library.int64 if kind == "index" else (like.real if kind == "real" else like).dtype
    place = {"device": like.device} if name == "torch" else {}
    with like.device if name == "cupy" else contextlib.nullcontext():
        return (library.zeros if kind == "zeros" else library.empty)(shape, dtype=dtype, **place)


def _new_vectors(**inputs: Array) -> Any:
    batch, shape, *_ = _shapes(1, **inputs)
    return _new(inputs["x"], batch + shape)


def _new_results(kind: str, **inputs: Array) -> Any:
    return _new(inputs["x"], _shapes(1, **inputs)[0], kind)


def _new_triangles(a: Array, beta: complex) -> Any:
    batch, (rows, _) = _shapes(2, a=a)
    return _new(a, (*batch, rows, rows), "zeros", beta=beta)


def reserve_scratch(size: int, stream: object, *, device: str | None = None) -> None:
    """Sets aside `size` bytes for calls on `stream`, which cannot allocate while it is captured.

    They are kept until `release_memory`. `device` is needed only for a stream that is an integer
    and not on GPU 0.
    """
    if size < 0:
        raise ValueError(f"size is {size}, below 0")
    own = getattr(stream, "device_index", getattr(stream, "device_id", 0))
    ordinal = max(own, 0) if device is None else gpu_ordinal(device)
    if ordinal is None:
        raise ValueError(f"device is {device!r}, not 'gpu' or 'gpu:N'")
    context(ordinal, stream=_handle(stream), owner=stream, keep=True).reserve_scratch(size)


def copy(x: Array, y: Array | None = None, *, stream: object = None) -> Any:
    """y = x."""
    y = _new_vectors(x=x) if y is None else y
    _run(_core.copy, stream, x=x, y=y)
    return y


def swap(x: Array, y: Array, *, stream: object = None) -> None:
    """Exchanges x and y."""
    _run(_core.swap, stream, x=x, y=y)


def scal(alpha: complex, x: Out, *, stream: object = None) -> Out:
    """x = alpha * x."""
    _run(_core.scal, stream, alpha, x=x)
    return x


def axpy(alpha: complex, x: Array, y: Out, *, stream: object = None) -> Out:
    """y = alpha * x + y."""
    _run(_core.axpy, stream, alpha, x=x, y=y)
    return y


def axpby(alpha: complex, x: Array, beta: complex, y: Out, *, stream: object = None) -> Out:
    """y = alpha * x + beta * y."""
    _run(_core.axpby, stream, alpha, beta, x=x, y=y)
    return y


def multiply(x: Array, y: Array, out: Array | None = None, *, stream: object = None) -> Any:
    """out = x * y, element by element."""
    out = _new_vectors(x=x, y=y) if out is None else out
    _run(_core.multiply, stream, x=x, y=y, out=out)
    return out


def divide(
    x: Array, y: Array, out: Array | None = None, *, keep_zeros: bool = False, stream: object = None
) -> Any:
    """out = x / y, element by element. With `keep_zeros`, 0 / 0 is 0."""
    out = _new_vectors(x=x, y=y) if out is None else out
    _run(_core.divide, stream, keep_zeros, x=x, y=y, out=out)
    return out


def dot(
    x: Array,
    y: Array,
    out: Array | None = None,
    *,
    conjugate: bool = False,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """out[b] = the sum of x[b] * y[b], with x conjugated on request.

    For 16-bit inputs, out may be float32.
    """
    out = _new_results("same", x=x, y=y) if out is None else out
    _run(_core.dot, stream, reproducible, conjugate, x=x, y=y, out=out)
    return out


def nrm2(
    x: Array, out: Array | None = None, *, reproducible: bool = False, stream: object = None
) -> Any:
    """out[b] = the Euclidean norm of x[b]. For complex x, out has the type of its real part."""
    out = _new_results("real", x=x) if out is None else out
    _run(_core.nrm2, stream, reproducible, x=x, out=out)
    return out


def asum(
    x: Array, out: Array | None = None, *, reproducible: bool = False, stream: object = None
) -> Any:
    """out[b] = the sum of |re| + |im| over x[b]. out has the type that it has for `nrm2`."""
    out = _new_results("real", x=x) if out is None else out
    _run(_core.asum, stream, reproducible, x=x, out=out)
    return out


def iamax(x: Array, out: Array | None = None, *, stream: object = None) -> Any:
    """out[b] = the first index of the largest |re| + |im| in x[b], as int64."""
    out = _new_results("index", x=x) if out is None else out
    _run(_core.iamax, stream, x=x, out=out)
    return out


def ger(
    alpha: complex, x: Array, y: Array, a: Out, *, conjugate: bool = False, stream: object = None
) -> Out:
    """a = alpha * outer(x, y) + a, with y conjugated on request."""
    _run(_core.ger, stream, conjugate, alpha, x=x, y=y, a=a)
    return a


def gemv(
    a: Array,
    x: Array,
    y: Array | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """y = alpha * a @ x + beta * y."""
    if y is None:
        batch, (rows, _) = _shapes(2, a=a)
        y = _new(a, (*_common(batch, _shapes(1, x=x)[0]), rows), beta=beta)
    _run(_core.gemv, stream, reproducible, alpha, beta, a=a, x=x, y=y)
    return y


def matmul(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """c = alpha * a @ b + beta * c. A transposed view costs nothing.

    For 16-bit inputs, c may be float32.
    """
    if c is None:
        batch, (rows, _), (_, cols) = _shapes(2, a=a, b=b)
        c = _new(a, (*batch, rows, cols), beta=beta)
    _run(_core.matmul, stream, reproducible, alpha, beta, a=a, b=b, c=c)
    return c


def syrk(
    a: Array,
    c: Array | None = None,
    *,
    lower: bool = True,
    alpha: complex = 1,
    beta: complex = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """One triangle of c = alpha * a @ a.T + beta * c. The other is left alone, or 0 in a new c."""
    c = _new_triangles(a, beta) if c is None else c
    _run(_core.syrk, stream, reproducible, lower, alpha, beta, a=a, c=c)
    return c


def herk(
    a: Array,
    c: Array | None = None,
    *,
    lower: bool = True,
    alpha: float = 1,
    beta: float = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """The same as `syrk` for a @ a.conj().T, whose diagonal is real."""
    c = _new_triangles(a, beta) if c is None else c
    _run(_core.herk, stream, reproducible, lower, alpha, beta, a=a, c=c)
    return c


def trsm(
    a: Array,
    b: Out,
    *,
    left: bool = True,
    lower: bool = True,
    unit_diagonal: bool = False,
    alpha: complex = 1,
    reproducible: bool = False,
    stream: object = None,
) -> Out:
    """Replaces b with the x of a @ x = alpha * b, or of x @ a, reading one triangle of a."""
    _run(_core.trsm, stream, reproducible, left, lower, unit_diagonal, alpha, a=a, b=b)
    return b


def transpose(
    a: Array, out: Array | None = None, *, conjugate: bool = False, stream: object = None
) -> Any:
    """out[b] = the transpose of a[b], for any element type."""
    if out is None:
        batch, (rows, cols) = _shapes(2, a=a)
        out = _new(a, (*batch, cols, rows))
    _run(_core.transpose, stream, conjugate, a=a, out=out)
    return out

"""Vector and matrix routines on NumPy, PyTorch, CuPy or any other DLPack arrays, without copies.

An array may have a leading batch axis; an input without one, or with one entry, serves every entry.
A list or tuple of arrays is a batch whose entries have sizes of their own; `ger` takes none.
The last array is the output, which the call returns. Where it is optional, the default is a new
array of the first input's library. All arrays are on one device, where the routine runs. On a GPU
it is enqueued on `stream`, by default the current stream of the output's library, and the call
returns at once.
"""

import contextlib
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from gbio import _core
from gbio._context import context, gpu_ordinal


class Array(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


Batch = Array | Sequence[Array]
Out = TypeVar("Out", bound=Batch)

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


def _has_lists(*operands: Batch) -> bool:
    return any(isinstance(operand, list | tuple) for operand in operands)


def _named(name: str, operand: Batch) -> dict[str, Any]:
    if isinstance(operand, list | tuple):
        return {f"{name}[{index}]": array for index, array in enumerate(operand)}
    return {name: operand}


def _run(routine: Callable[..., None], stream: object, *values: complex, **operands: Batch) -> None:
    """The last operand is the output. With a list among them, the routine's ragged twin runs."""
    for value in values:
        if isinstance(value, (list, tuple)) or math.prod(getattr(value, "shape", ())) != 1:
            raise TypeError("alpha and beta must each be one number, which serves all entries")
    groups = {name: _named(name, operand) for name, operand in operands.items()}
    arrays = {name: array for group in groups.values() for name, array in group.items()}
    if _has_lists(*operands.values()):
        if not hasattr(_core, twin := f"ragged_{routine.__name__}"):
            raise TypeError(f"{routine.__name__} takes no list of arrays")
        routine = getattr(_core, twin)
    if not arrays:
        return None
    ordinals = {name: _ordinal(name, array) for name, array in arrays.items()}
    *_, last = arrays
    ordinal = ordinals[last]
    if strays := [name for name, other in ordinals.items() if other != ordinal]:
        places = (
            f"{name} on {'the CPU' if ordinals[name] is None else f'GPU {ordinals[name]}'}"
            for name in (strays[0], last)
        )
        raise ValueError("the arrays must be on one device: " + ", ".join(places))
    *_, outputs = groups.values()
    for name, array in outputs.items():
        if not getattr(getattr(array, "flags", None), "writeable", True):
            raise ValueError(f"{name} is read-only")
    for name, array in arrays.items():
        _refuse_lazy_tensor(name, array)
    if ordinal is None:
        ctx = context(None)
    else:
        stream = _current_stream(arrays[last], ordinal) if stream is None else stream
        handle = _handle(stream)
        arrays = {name: _export(array, ordinal, handle) for name, array in arrays.items()}
        ctx = context(ordinal, stream=handle, owner=stream)
    given = (
        arrays[name] if name in group else [arrays[item] for item in group]
        for name, group in groups.items()
    )
    return routine(ctx, *values, *given)


def _shapes(name: str, array: Any, axes: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """That of the batch axis, if there is one, and that of an entry."""
    _ordinal(name, array)
    if array.ndim not in (axes, axes + 1):
        raise ValueError(f"{name} has {array.ndim} axes, not {axes} or {axes + 1}")
    return tuple(array.shape[:-axes]), tuple(array.shape[-axes:])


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


def _entry_shapes(name: str, operand: Batch, axes: int) -> list[tuple[int, ...]]:
    if not _has_lists(operand):
        batch, shape = _shapes(name, operand, axes)
        return [shape] * math.prod(batch)
    for item, array in (arrays := _named(name, operand)).items():
        _ordinal(item, array)
        if array.ndim != axes:
            raise ValueError(f"{item} has {array.ndim} axes, not {axes}")
    return [tuple(array.shape) for array in arrays.values()]


def _new_output(form: str, kind: str = "same", *, beta: complex = 0, **inputs: Batch) -> Any:
    """`form` has a letter for each axis of an entry, as in einsum: "mk,kn->mn".

    The output is a list if an input is one, unless it has a single number for each entry.
    """
    given, result = form.split("->")
    letters = dict(zip(inputs, given.split(","), strict=True))

    def shape_for(shapes: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
        sizes = [size for shape in shapes for size in shape]
        return tuple(sizes["".join(letters.values()).index(letter)] for letter in result)

    if not _has_lists(*inputs.values()):
        each = (_shapes(name, array, len(letters[name])) for name, array in inputs.items())
        batches, shapes = zip(*each, strict=True)
        return _new([*inputs.values()][0], _common(*batches) + shape_for(shapes), kind, beta=beta)
    lists = [_entry_shapes(name, operand, len(letters[name])) for name, operand in inputs.items()]
    (count,) = _common(*((len(entries),) for entries in lists))
    for name, entries in zip(inputs, lists, strict=True):
        if len(entries) not in (1, count):
            raise ValueError(f"{name} has {len(entries)} entries, but another has {count}")
    like = next((a for name in inputs for a in _named(name, inputs[name]).values()), None)
    if not result and like is not None:
        return _new(like, (count,), kind)
    return [
        _new(like, shape_for(entries[b % len(entries)] for entries in lists), kind, beta=beta)
        for b in range(count)
    ]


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


def copy(x: Batch, y: Batch | None = None, *, stream: object = None) -> Any:
    """y = x."""
    y = _new_output("n->n", x=x) if y is None else y
    _run(_core.copy, stream, x=x, y=y)
    return y


def swap(x: Batch, y: Batch, *, stream: object = None) -> None:
    """Exchanges x and y."""
    _run(_core.swap, stream, x=x, y=y)


def scal(alpha: complex, x: Out, *, stream: object = None) -> Out:
    """x = alpha * x."""
    _run(_core.scal, stream, alpha, x=x)
    return x


def axpy(alpha: complex, x: Batch, y: Out, *, stream: object = None) -> Out:
    """y = alpha * x + y."""
    _run(_core.axpy, stream, alpha, x=x, y=y)
    return y


def axpby(alpha: complex, x: Batch, beta: complex, y: Out, *, stream: object = None) -> Out:
    """y = alpha * x + beta * y."""
    _run(_core.axpby, stream, alpha, beta, x=x, y=y)
    return y


def multiply(x: Batch, y: Batch, out: Batch | None = None, *, stream: object = None) -> Any:
    """out = x * y, element by element."""
    out = _new_output("n,n->n", x=x, y=y) if out is None else out
    _run(_core.multiply, stream, x=x, y=y, out=out)
    return out


def divide(
    x: Batch, y: Batch, out: Batch | None = None, *, keep_zeros: bool = False, stream: object = None
) -> Any:
    """out = x / y, element by element. With `keep_zeros`, 0 / 0 is 0."""
    out = _new_output("n,n->n", x=x, y=y) if out is None else out
    _run(_core.divide, stream, keep_zeros, x=x, y=y, out=out)
    return out


def dot(
    x: Batch,
    y: Batch,
    out: Array | None = None,
    *,
    conjugate: bool = False,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """out[b] = the sum of x[b] * y[b], with x conjugated on request.

    For 16-bit inputs, out may be float32.
    """
    out = _new_output("n,n->", x=x, y=y) if out is None else out
    _run(_core.dot, stream, reproducible, conjugate, x=x, y=y, out=out)
    return out


def nrm2(
    x: Batch, out: Array | None = None, *, reproducible: bool = False, stream: object = None
) -> Any:
    """out[b] = the Euclidean norm of x[b]. For complex x, out has the type of its real part."""
    out = _new_output("n->", "real", x=x) if out is None else out
    _run(_core.nrm2, stream, reproducible, x=x, out=out)
    return out


def asum(
    x: Batch, out: Array | None = None, *, reproducible: bool = False, stream: object = None
) -> Any:
    """out[b] = the sum of |re| + |im| over x[b]. out has the type that it has for `nrm2`."""
    out = _new_output("n->", "real", x=x) if out is None else out
    _run(_core.asum, stream, reproducible, x=x, out=out)
    return out


def iamax(x: Batch, out: Array | None = None, *, stream: object = None) -> Any:
    """out[b] = the first index of the largest |re| + |im| in x[b], as int64."""
    out = _new_output("n->", "index", x=x) if out is None else out
    _run(_core.iamax, stream, x=x, out=out)
    return out


def ger(
    alpha: complex, x: Array, y: Array, a: Out, *, conjugate: bool = False, stream: object = None
) -> Out:
    """a = alpha * outer(x, y) + a, with y conjugated on request."""
    _run(_core.ger, stream, conjugate, alpha, x=x, y=y, a=a)
    return a


def gemv(
    a: Batch,
    x: Batch,
    y: Batch | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """y = alpha * a @ x + beta * y."""
    y = _new_output("mk,k->m", beta=beta, a=a, x=x) if y is None else y
    _run(_core.gemv, stream, reproducible, alpha, beta, a=a, x=x, y=y)
    return y


def matmul(
    a: Batch,
    b: Batch,
    c: Batch | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """c = alpha * a @ b + beta * c. A transposed view costs nothing.

    For 16-bit inputs, c may be float32.
    """
    c = _new_output("mk,kn->mn", beta=beta, a=a, b=b) if c is None else c
    _run(_core.matmul, stream, reproducible, alpha, beta, a=a, b=b, c=c)
    return c


def syrk(
    a: Batch,
    c: Batch | None = None,
    *,
    lower: bool = True,
    alpha: complex = 1,
    beta: complex = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """One triangle of c = alpha * a @ a.T + beta * c. The other is left alone, or 0 in a new c."""
    c = _new_output("nk->nn", "zeros", beta=beta, a=a) if c is None else c
    _run(_core.syrk, stream, reproducible, lower, alpha, beta, a=a, c=c)
    return c


def herk(
    a: Batch,
    c: Batch | None = None,
    *,
    lower: bool = True,
    alpha: float = 1,
    beta: float = 0,
    reproducible: bool = False,
    stream: object = None,
) -> Any:
    """The same as `syrk` for a @ a.conj().T, whose diagonal is real."""
    c = _new_output("nk->nn", "zeros", beta=beta, a=a) if c is None else c
    _run(_core.herk, stream, reproducible, lower, alpha, beta, a=a, c=c)
    return c


def trsm(
    a: Batch,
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
    a: Batch, out: Batch | None = None, *, conjugate: bool = False, stream: object = None
) -> Any:
    """out[b] = the transpose of a[b], for any element type."""
    out = _new_output("mn->nm", a=a) if out is None else out
    _run(_core.transpose, stream, conjugate, a=a, out=out)
    return out

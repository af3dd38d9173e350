from collections.abc import Callable, Iterable, Sequence

__version__: str

class DeviceError(RuntimeError):
    """The GPU is missing, or CUDA reported a failure."""

class ContextBase:
    def reserve_scratch(self, size: int, /) -> None: ...
    def release_memory(self) -> None: ...

class Context(ContextBase):
    def __init__(self, ordinal: int | None, threads: int, stream: int | None) -> None: ...

class PoaGraph:
    @property
    def bases(self) -> str:
        """The base of each node."""
    @property
    def columns(self) -> list[int]:
        """The column of each node in the alignment."""
    @property
    def consensus(self) -> list[int]:
        """The nodes of the consensus, before trimming and the minimum coverage."""
    @property
    def edges(self) -> list[tuple[int, int, int]]:
        """Tail, head and weight."""
    @property
    def paths(self) -> list[tuple[int, bool, list[int]]]:
        """For each sequence used: its index, whether it was reversed, and its nodes."""
    def msa(self, with_consensus: bool = False) -> list[str]: ...
    def gfa(self, names: Sequence[str], with_consensus: bool = False) -> str: ...
    def dot(self) -> str: ...

class PoaResult:
    @property
    def ok(self) -> bool:
        """If not, `consensus`, `coverage`, `msa` and `graph` raise the reason."""
    @property
    def on_gpu(self) -> bool: ...
    @property
    def consensus(self) -> str: ...
    @property
    def coverage(self) -> list[int]:
        """For each base of the consensus, the sequences in its column."""
    @property
    def msa(self) -> list[str]:
        """Empty unless the alignment or the graph was asked for."""
    @property
    def graph(self) -> PoaGraph | None: ...
    @property
    def sequences_used(self) -> int: ...
    @property
    def cells(self) -> int: ...
    @property
    def bytes_needed(self) -> int:
        """After running out of memory, a budget below which the group cannot finish."""
    @property
    def touched_band_edge(self) -> bool:
        """With `banded`, whether a layer left the band and was aligned again in full."""

class AlignOptions: ...

def align_options(
    mode: int,
    free_ends: Sequence[bool],
    ties: int,
    matrix: bytes | None,
    numbers: Sequence[int],
    optional: Sequence[int | None],
    memory_budget: int,
) -> AlignOptions: ...
def align(
    context: Context,
    queries: list[str | bytes],
    targets: list[str | bytes],
    options: AlignOptions,
    output: int,
    gpu_context: Callable[[int], Context] | None,
) -> tuple[bytes, bytes, bytes, bytes, bytes, bool]: ...
def cigar_text(cigar: bytes, merge: bool, /) -> str: ...

class StrandReference:
    def __init__(self, sequences: Sequence[str]) -> None: ...
    def is_reverse(self, bases: str) -> bool | None:
        """Whether the bases are from the reverse strand; None if they match neither."""

def group_consensus(
    context: Context,
    groups: Iterable[Iterable[object]],
    reversed: Sequence[Sequence[bool]] | None,
    scores: Sequence[int | None],
    matrix: bytes | None,
    mode: int | None,
    spanning: bool,
    min_reads: int,
    alleles: int,
    alignment: bool,
    reference: StrandReference | None,
    memory_budget: int,
    gpu_context: Callable[[int], Context] | None,
) -> list[tuple[int, list[tuple[object, ...]], int, bool, int]]: ...

class SketchOptions:
    k: int
    w: int

class ChainOptions:
    max_gap: int
    band: int
    long_band: int
    min_score: int
    min_anchors: int

class MapOptions:
    sketch: SketchOptions
    chain: ChainOptions
    max_secondaries: int
    secondaries: bool
    @staticmethod
    def preset(name: str, /) -> MapOptions: ...

_Sequences = tuple[tuple[str | bytes, str | bytes], ...]
_Hit = tuple[int, int, int, int, int, int, int, int, int, bool, int, int, float]

class Mapper:
    @staticmethod
    def of_sequences(context: Context, targets: _Sequences, options: MapOptions, /) -> Mapper: ...
    @staticmethod
    def of_file(context: Context, path: bytes, options: MapOptions, /) -> tuple[Mapper, str]: ...
    def map(self, reads: _Sequences, /) -> list[list[_Hit]]: ...
    def paf(self, reads: _Sequences, print_unmapped: bool, /) -> str: ...
    def names(self) -> list[str]: ...
    def lengths(self) -> list[int]: ...

def gpu_count() -> int: ...
def best_gpu() -> int: ...
def poa(
    context: Context,
    groups: Iterable[Iterable[object]],
    scores: Sequence[int | None],
    mode: int,
    plain: bool,
    trim: bool,
    max_depth: int,
    either_strand: bool,
    min_coverage: int,
    graph: bool,
    banded: bool,
    matrix: bytes | None,
    min_coverage_share: float,
    min_coverages: Sequence[int],
    memory_budget: int,
    gpu_context: Callable[[int], Context] | None,
) -> list[PoaResult]: ...
def polish(
    contexts: Sequence[Context],
    automatic: bool,
    form: int,
    draft: tuple[list[bytes], list[tuple[bytes, bytes, bytes]]],
    reads: tuple[list[bytes], list[tuple[bytes, bytes, bytes]]],
    overlaps: tuple[list[bytes], list[tuple[int, int, int, int, int, int, bool]]],
    alignments: tuple[list[bytes], list[tuple[int, int, bytes, bytes, bytes, bool]]],
    reference: bytes,
    method: int | None,
    rounds: int,
    preset: str,
    qualities: bool,
    changes: bool,
    scores: Sequence[int | None],
    window_length: int,
    quality_threshold: float,
    error_threshold: float,
    trim: bool,
    fragment_correction: bool,
    include_unpolished: bool,
    memory_budget: int,
    progress: Callable[[int, int], object] | None,
) -> tuple[
    list[tuple[tuple[str, str, str, int, int, int], str, list[tuple[int, str, str, int]]]],
    list[str],
    list[int],
    str,
]: ...

asum: Callable[..., None]
axpby: Callable[..., None]
axpy: Callable[..., None]
copy: Callable[..., None]
divide: Callable[..., None]
dot: Callable[..., None]
gemv: Callable[..., None]
ger: Callable[..., None]
herk: Callable[..., None]
iamax: Callable[..., None]
matmul: Callable[..., None]
multiply: Callable[..., None]
nrm2: Callable[..., None]
scal: Callable[..., None]
swap: Callable[..., None]
syrk: Callable[..., None]
transpose: Callable[..., None]
trsm: Callable[..., None]

# Their twins, which take lists of arrays.
ragged_asum: Callable[..., None]
ragged_axpby: Callable[..., None]
ragged_axpy: Callable[..., None]
ragged_copy: Callable[..., None]
ragged_divide: Callable[..., None]
ragged_dot: Callable[..., None]
ragged_gemv: Callable[..., None]
ragged_herk: Callable[..., None]
ragged_iamax: Callable[..., None]
ragged_matmul: Callable[..., None]
ragged_multiply: Callable[..., None]
ragged_nrm2: Callable[..., None]
ragged_scal: Callable[..., None]
ragged_swap: Callable[..., None]
ragged_syrk: Callable[..., None]
ragged_transpose: Callable[..., None]
ragged_trsm: Callable[..., None]

# The factorisations.
gels: Callable[..., None]
geqrf: Callable[..., None]
gesv: Callable[..., None]
getrf: Callable[..., None]
getri: Callable[..., None]
getrs: Callable[..., None]
logdet: Callable[..., None]
orgqr: Callable[..., None]
potrf: Callable[..., None]
syev: Callable[..., None]

"""The array routines, against NumPy. Values are small integers, so that results are exact."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gbio
from python_case import PythonCase, np

TYPES = ["float16", "float32", "float64", "complex64", "complex128"]


def numbers(dtype: str, *shape: int) -> Any:
    real, imaginary = np.random.default_rng(shape).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


class OnNumpy(PythonCase):
    def put(self, array: Any) -> Any:
        """A copy in the library under test."""
        return array.copy()

    def get(self, array: Any) -> Any:
        return array

    def same(self, array: Any, expected: Any) -> None:
        np.testing.assert_array_equal(self.get(array), expected)

    def test_element_wise(self) -> None:
        for dtype in TYPES:
            x, y, a = numbers(dtype, 3, 5), numbers(dtype, 3, 6)[:, 1:], numbers(dtype, 3, 5, 5)
            dx, dy = self.put(x), self.put(y)
            self.same(gbio.axpy(2, dx, self.put(y)), 2 * x + y)
            self.same(gbio.scal(-2, self.put(x)), -2 * x)
            self.same(gbio.copy(dx[0], self.put(y)), np.tile(x[0], (3, 1)))
            self.same(gbio.ger(2, dx, dy, self.put(a)), 2 * x[:, :, None] * y[:, None] + a)
            self.same(
                gbio.ger(1, dx, dy, self.put(a), conjugate=True),
                x[:, :, None] * y[:, None].conj() + a,
            )
            gbio.swap(dx, dy)
            self.same(dx, y)
            self.same(dy, x)

    def test_sums(self) -> None:
        for dtype in TYPES:
            x, y, a = numbers(dtype, 3, 5), numbers(dtype, 3, 6)[:, 1:], numbers(dtype, 3, 5, 5)
            dx, dy, out, real = map(self.put, (x, y, x[:, 0], x[:, 0].real))
            magnitudes = abs(x.real) + abs(x.imag)
            self.same(gbio.dot(dx, dy, out), (x * y).sum(1))
            self.same(gbio.dot(dx, dy, out, conjugate=True), (x.conj() * y).sum(1))
            self.same(gbio.asum(dx, real, reproducible=True), magnitudes.sum(1))
            self.same(gbio.iamax(dx, self.put(np.zeros(3, "int64"))), magnitudes.argmax(1))
            norms = self.get(gbio.nrm2(dx, real))
            np.testing.assert_allclose(norms, np.linalg.norm(x, axis=1), rtol=2e-3)
            self.same(
                gbio.gemv(self.put(a), dx, dy, alpha=2, beta=3), 2 * (a * x[:, None]).sum(2) + 3 * y
            )

    def test_products_of_views(self) -> None:
        for dtype in TYPES:
            a, b, c = numbers(dtype, 3, 4, 5), numbers(dtype, 6, 5), numbers(dtype, 3, 4, 8)
            da, db, dc = map(self.put, (a, b, c))
            gbio.matmul(da, db.T, dc[:, :, 1:7], alpha=2, beta=-1)
            c[:, :, 1:7] = 2 * a @ b.T - c[:, :, 1:7]
            self.same(dc, c)
            square = a @ a.swapaxes(1, 2)
            self.same(gbio.syrk(da, self.put(0 * square)), np.tril(square))
            self.same(gbio.syrk(da, self.put(0 * square), lower=False), np.triu(square))

    def test_triangular_solves(self) -> None:
        for dtype in TYPES[1:]:
            a, x = numbers(dtype, 2, 4, 4), numbers(dtype, 2, 4, 5)[:, :, 1:]
            unit = np.eye(4, dtype=dtype)
            lower, upper = np.tril(a, -1) + 2 * unit, np.triu(a, 1) + unit
            self.same(gbio.trsm(self.put(lower), self.put(lower @ x), alpha=2), 2 * x)
            solved = gbio.trsm(
                self.put(a), self.put(x @ upper), left=False, lower=False, unit_diagonal=True
            )
            self.same(solved, x)

    def test_transposes_of_any_type(self) -> None:
        for dtype in [*TYPES, "bool", "uint8", "int16", "int32", "int64"]:
            a, out = numbers(dtype, 2, 3, 5), self.put(np.zeros((2, 5, 3), dtype))
            self.same(gbio.transpose(self.put(a), out), a.swapaxes(1, 2))
            self.same(gbio.transpose(self.put(a), out, conjugate=True), a.conj().swapaxes(1, 2))

    def test_what_solvers_need(self) -> None:
        for dtype in TYPES:
            x, y, a = numbers(dtype, 3, 5), numbers(dtype, 3, 6)[:, 1:], numbers(dtype, 3, 4, 5)
            self.same(gbio.axpby(2, self.put(x), -1, self.put(y)), 2 * x - y)
            self.same(gbio.multiply(self.put(x), self.put(y[:1])), x * y[0])
            quotient = gbio.divide(self.put(2 * x.real), self.put(x.real), keep_zeros=True)
            self.same(quotient, 2 * (x.real != 0))
            self.same(gbio.herk(self.put(a), alpha=2), np.tril(2 * a @ a.conj().swapaxes(1, 2)))

    def test_sums_of_float16_can_stay_in_float32(self) -> None:
        ones = self.put(np.ones((1, 70_001), "float16"))
        self.same(gbio.dot(ones, ones, self.put(np.zeros(1, "float32"))), [70_001])
        self.same(gbio.matmul(ones, ones.T, self.put(np.zeros((1, 1), "float32"))), [[70_001]])

    def test_an_output_that_is_not_given_is_made(self) -> None:
        x, a = numbers("complex64", 3, 5), numbers("complex64", 4, 5)
        dx, da, magnitudes = self.put(x), self.put(a), abs(x.real) + abs(x.imag)
        for found, expected in [
            (gbio.copy(dx), x),
            (gbio.dot(dx[0], dx), x @ x[0]),
            (gbio.dot(dx[0], dx[1]), np.array(x[0] @ x[1])),
            (gbio.asum(dx), magnitudes.sum(1)),
            (gbio.iamax(dx), magnitudes.argmax(1)),
            (gbio.gemv(da, dx), x @ a.T),
            (gbio.matmul(da[None], dx[:, :, None]), a @ x[:, :, None]),
            (gbio.matmul(da[None], dx[:0, :, None]), a @ x[:0, :, None]),
            (gbio.syrk(da, lower=False), np.triu(a @ a.T)),
            (gbio.transpose(da), a.T),
        ]:
            self.assertIs(type(found), type(dx))
            self.assertEqual((found.shape, self.get(found).dtype), (expected.shape, expected.dtype))
            self.same(found, expected)
        self.assertRaisesRegex(ValueError, "beta is 1, so", gbio.matmul, da, da.T, beta=1)
        self.assertRaisesRegex(ValueError, "b has 1 axes", gbio.matmul, da, dx[0])
        self.assertRaisesRegex(TypeError, r"x\[0\] is a float", gbio.copy, [1.0])

    def same_lists(self, found: Any, expected: Any) -> None:
        self.assertIs(type(found), list)
        for own, wanted in zip(found, expected, strict=True):
            self.assertEqual(tuple(own.shape), wanted.shape)
            self.same(own, wanted)

    def test_lists_of_vectors(self) -> None:
        for dtype in TYPES:
            x = [numbers(dtype, n) for n in (3, 0, 70)]
            y = [numbers(dtype, 2 * n)[::2] for n in (3, 0, 70)]
            dx, dy = [*map(self.put, x)], [self.put(numbers(dtype, 2 * n))[::2] for n in (3, 0, 70)]
            self.same_lists(gbio.copy(tuple(dy)), y)
            self.same_lists(gbio.multiply(dx, dy), map(np.multiply, x, y))
            real = [self.put(v.real) for v in x]
            self.same_lists(gbio.divide(real, real, keep_zeros=True), [v.real != 0 for v in x])
            self.same_lists(gbio.axpy(2, dx, gbio.copy(dx)), [3 * v for v in x])
            self.same_lists(gbio.axpby(2, dx, 3, gbio.scal(-1, gbio.copy(dx))), [-v for v in x])
            self.same(gbio.dot(dx, dy, conjugate=True), [*map(np.vdot, x, y)])
            magnitudes = [abs(v.real) + abs(v.imag) for v in x]
            self.same(gbio.asum(dx), [v.sum() for v in magnitudes])
            self.same(gbio.iamax(dx), [v.argmax() if v.size else -1 for v in magnitudes])
            np.testing.assert_allclose(self.get(gbio.nrm2(dx)), [*map(np.linalg.norm, x)], 2e-3)
            gbio.swap(dx, dy)
            self.same_lists(dx + dy, y + x)

    def test_lists_of_matrices_in_any_order(self) -> None:
        for dtype in TYPES:
            a = [numbers(dtype, *shape) for shape in [(3, 4), (40, 4), (0, 4), (1, 4), (5, 4)]]
            b, x = numbers(dtype, 4, 6), numbers(dtype, 5, 4)
            da = [self.put(m.T).T if i % 2 else self.put(m) for i, m in enumerate(a)]
            self.same_lists(gbio.matmul(da, self.put(b)[:, 1:]), [m @ b[:, 1:] for m in a])
            self.same_lists(gbio.matmul(da, [m.T for m in da]), [m @ m.T for m in a])
            self.same_lists(gbio.gemv(da, self.put(x), alpha=2), map(np.matmul, a, 2 * x))
            self.same_lists(gbio.syrk(da, lower=False), [np.triu(m @ m.T) for m in a])
            self.same_lists(gbio.herk(da), [np.tril(m @ m.conj().T) for m in a])
            self.same_lists(gbio.transpose(da, conjugate=True), [m.conj().T for m in a])
            if dtype != "float16":
                lower = [np.tri(len(m), dtype=dtype) for m in a]
                sides = [self.put(t @ m) for t, m in zip(lower, a, strict=True)]
                self.same_lists(gbio.trsm([*map(self.put, lower)], sides), a)
        self.assertEqual(gbio.matmul([], []), [])

    def test_a_bad_entry_of_a_list_is_named_and_changes_nothing(self) -> None:
        ones = np.ones((4, 4), "float32")
        a, c = self.put(ones), [self.put(ones), self.put(ones)]
        cases: list[tuple[type[Exception], str, Any, Any]] = [
            (ValueError, "entry 1, axis 0 of b has 3 elements, but a calls for 4", [a, a[:3]], c),
            (ValueError, "b has 3 entries, but another has 2", [a, a, a], c),
            (ValueError, r"b\[1\] has 1 axes", [a, a[0]], c),
            (TypeError, r"type of b\[1\]", [a, self.put(ones.astype("float64"))], c),
            (ValueError, r"b\[0\] must have its rows", [a[::2, ::2]], c),
            (ValueError, "entry 1, c overlaps b", [a, c[1]], c),
            (ValueError, "c is written, but has one array twice", a, [c[0]] * 2),
        ]
        for error, phrase, b, out in cases:
            with self.subTest(phrase), self.assertRaisesRegex(error, phrase):
                gbio.matmul(a, b, out)
        self.assertRaisesRegex(ValueError, "reproducible", gbio.matmul, a, a, c, reproducible=True)
        self.assertRaisesRegex(TypeError, "ger takes no list", gbio.ger, 1, a[0], a[0], c)
        self.same_lists(c, [ones, ones])

    def test_empty_batches(self) -> None:
        a = np.zeros((0, 2, 2))
        self.same(gbio.matmul(self.put(a), self.put(a), self.put(a)), a)

    def test_bad_arguments_are_named_and_change_nothing(self) -> None:
        ones = np.ones((4, 4), "float32")
        a, c = self.put(ones), self.put(ones)
        cases: list[tuple[type[Exception], str, Any]] = [
            (TypeError, "type of b", self.put(ones.astype("float64"))),
            (TypeError, r"b\[0\] is a list", ones.tolist()),
            (ValueError, "b has 1 axes", a[0]),
            (ValueError, "b has gaps", self.put(np.ones((8, 8), "float32"))[::2, ::2]),
            (ValueError, "matmul|gemm", a[:3]),
        ]
        for error, phrase, b in cases:
            with self.subTest(phrase), self.assertRaisesRegex(error, phrase):
                gbio.matmul(a, b, c)
        self.assertRaisesRegex(TypeError, "alpha and beta must", gbio.scal, a[0], c)
        self.assertRaisesRegex(ValueError, "alpha is complex", gbio.scal, 1j, c)
        self.assertRaisesRegex(TypeError, "float32", gbio.scal, 2, self.put(np.ones(2, "int32")))
        self.same(c, ones)


class NumpyViews(PythonCase):
    def test_reversed_and_read_only(self) -> None:
        x, y = numbers("float32", 3, 5), np.zeros((3, 5), "float32")
        gbio.copy(x[::-1, ::-1], y[:, ::-1])
        np.testing.assert_array_equal(y, x[::-1])
        repeated = np.broadcast_to(x[0], x.shape)
        np.testing.assert_array_equal(gbio.copy(repeated, y), repeated)
        self.assertRaisesRegex(ValueError, "y is read-only", gbio.copy, x, repeated)

    def test_another_byte_order_is_refused(self) -> None:
        self.assertRaises(TypeError, gbio.copy, np.ones(3, ">f4"), np.ones(3, "<f4"))


class OnCupy(OnNumpy):
    def setUp(self) -> None:
        self.cupy = self.gpu_library("cupy")
        self.enterContext(self.cupy.cuda.Stream(non_blocking=True))

    def put(self, array: Any) -> Any:
        return self.cupy.array(array.copy())

    def get(self, array: Any) -> Any:
        return array.get()

    def test_threads_on_their_own_default_streams_share_no_scratch(self) -> None:
        def sums(value: int) -> set[float]:
            with self.cupy.cuda.Stream.ptds:
                x, out = self.cupy.full(1 << 22, value, "float64"), self.cupy.empty((50, 1))
                for row in out:
                    gbio.asum(x[None], row)
                return set(out.get().ravel())

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(sums, range(4))), [{v << 22} for v in range(4)])


class OnPytorch(OnNumpy):
    def setUp(self) -> None:
        self.torch = self.gpu_library("torch")

    def put(self, array: Any) -> Any:
        return self.torch.tensor(array.copy(), device="cuda")

    def get(self, array: Any) -> Any:
        return array.cpu().numpy()

    def test_matmul_is_one_kernel_on_the_tensors_own_memory(self) -> None:
        torch = self.torch
        a = self.put(numbers("float32", 100, 8, 8)).bfloat16()
        c = torch.empty_like(a)
        gbio.matmul(a, a.mT, c)
        # Capture works on the current stream alone, and a replay sees only what was not copied.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            gbio.matmul(a, a.mT, c)
        a *= 2
        graph.replay()
        values = self.get(a.float())
        self.same(c.float(), values @ values.swapaxes(1, 2))
        with torch.profiler.profile() as profile:
            gbio.matmul(a, a.mT, c)
            torch.cuda.synchronize()
        work = [event.name for event in profile.events() if event.device_type.name == "CUDA"]
        self.assertEqual(len(work), 1, work)
        self.assertIn("gbio", work[0])

    def test_a_captured_sum_keeps_its_scratch_memory(self) -> None:
        torch, cupy = self.torch, self.gpu_library("cupy")
        gbio.release_memory()
        x, out = torch.ones(1 << 22, device="cuda"), torch.zeros(1, device="cuda")
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

        def use_other_streams() -> None:
            for _ in range(40):
                gbio.asum(x, out, stream=cupy.cuda.Stream(non_blocking=True))
            torch.cuda.synchronize()

        before = torch.cuda.mem_get_info()[0]
        # This context is the 33rd, so another one's memory is freed during the capture.
        use_other_streams()
        with torch.cuda.graph(graph, stream=stream):
            out.zero_()
            self.assertRaisesRegex(ValueError, "call reserve_scratch", gbio.asum, x, out)
        gbio.reserve_scratch(1 << 30, stream)
        gbio.reserve_scratch(1 << 31, torch.cuda.Stream())
        use_other_streams()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
            gbio.asum(x, out)
        gbio.release_memory()
        torch.cuda.synchronize()
        self.assertAlmostEqual(before - torch.cuda.mem_get_info()[0], 1 << 30, delta=1 << 28)
        x *= 2
        graph.replay()
        self.assertEqual(out.item(), 2 << 22)

    def test_tensors_on_a_gpu_other_than_the_current(self) -> None:
        if gbio.gpu_count() < 2:
            self.skipTest("no second GPU")
        x = self.torch.ones(4, device="cuda:1")
        self.same(gbio.scal(2, x), np.full(4, 2))
        self.assertEqual(self.torch.cuda.current_device(), 0)

    def test_a_given_stream_waits_for_the_tensors(self) -> None:
        x, stream = self.put(np.ones(8, "float32")), self.torch.cuda.Stream()
        gbio.scal(1, x.add_(0), stream=stream)
        self.torch.cuda.synchronize()
        self.torch.cuda._sleep(100_000_000)
        gbio.scal(2, x.add_(1), stream=stream)
        stream.synchronize()
        self.same(x, np.full(8, 4))

    def test_host_tensors_run_on_the_cpu_and_do_not_mix(self) -> None:
        x = self.torch.ones(4)
        self.same(gbio.scal(2, x), np.full(4, 2))
        self.assertRaisesRegex(ValueError, "x on the CPU, y on GPU 0", gbio.copy, x, x.cuda())
        self.assertRaisesRegex(ValueError, "detach", gbio.scal, 2, x.clone().requires_grad_())
        self.assertRaisesRegex(ValueError, "resolve_conj", gbio.scal, 2, (1j * x).conj())

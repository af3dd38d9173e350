"""The factorisations, against numpy.linalg."""

from typing import Any

import gbio
from python_case import PythonCase, np

TYPES = ["float32", "float64", "complex64", "complex128"]


def matrices(dtype: str, *shape: int) -> Any:
    real, imaginary = np.random.default_rng(shape).uniform(-1, 1, (2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def definite(dtype: str, *shape: int) -> Any:
    a = matrices(dtype, *shape)
    return a @ a.conj().swapaxes(-1, -2) + np.eye(shape[-1], dtype=dtype)


class OnNumpy(PythonCase):
    def put(self, array: Any) -> Any:
        """A copy in the library under test."""
        return array.copy()

    def get(self, array: Any) -> Any:
        return array

    def near(self, array: Any, expected: Any) -> None:
        found = self.get(array)
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        tolerance = 1000 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)

    def test_solve_broadcasts_and_keeps_its_inputs(self) -> None:
        for dtype in TYPES:
            a, b = definite(dtype, 2, 3, 5, 5), matrices(dtype, 3, 5, 2)
            da, db = self.put(a), self.put(b)
            self.near(gbio.solve(da, db), np.linalg.solve(a, b))
            self.near(gbio.solve(da[0, 0], db), np.linalg.solve(a[0, 0], b))
            self.near(gbio.solve(da, db[0, :, 0]), np.linalg.solve(a, b[:1, :, :1])[..., 0])
            self.near(gbio.solve(da[:0], db), np.linalg.solve(a[:0], b))
            np.testing.assert_array_equal(self.get(da), a)
            np.testing.assert_array_equal(self.get(db), b)

    def test_types_are_promoted(self) -> None:
        a, b = np.array([[2, 1], [1, 3]]), matrices("complex128", 4, 2, 1)
        self.near(gbio.inv(self.put(a)), np.linalg.inv(a))
        self.near(gbio.solve(self.put(a), self.put(b)), np.linalg.solve(a, b))

    def test_square_factorisations(self) -> None:
        for dtype in TYPES:
            a, general = definite(dtype, 4, 6, 6), matrices(dtype, 4, 3, 3)
            lower = np.linalg.cholesky(a)
            self.near(gbio.inv(self.put(a)), np.linalg.inv(a))
            self.near(gbio.cholesky(self.put(np.tril(a))), lower)
            self.near(gbio.cholesky(self.put(np.triu(a)), upper=True), lower.conj().swapaxes(1, 2))
            sign, logarithm = gbio.slogdet(self.put(general))
            self.near(sign, np.linalg.slogdet(general)[0])
            self.near(logarithm, np.linalg.slogdet(general)[1])

    def test_eigenvectors(self) -> None:
        for dtype in TYPES:
            a = definite(dtype, 4, 6, 6)
            values, vectors = gbio.eigh(self.put(np.triu(a)), "U")
            self.near(values, np.linalg.eigvalsh(a))
            self.near(gbio.eigvalsh(self.put(np.tril(a))), np.linalg.eigvalsh(a))
            self.near((vectors * values[:, None]) @ vectors.conj().swapaxes(1, 2), a)

    def test_qr_and_least_squares(self) -> None:
        for dtype in TYPES:
            for m, n in (7, 3), (3, 7):
                a, b = matrices(dtype, 2, m, n), matrices(dtype, 2, m, 2)
                for mode in "reduced", "complete":
                    q, r = gbio.qr(self.put(a), mode)
                    self.near(q, np.linalg.qr(a, mode)[0])
                    self.near(r, np.linalg.qr(a, mode)[1])
                self.near(gbio.qr(self.put(a), "r"), np.linalg.qr(a, "r"))
                x, residuals, rank, _ = gbio.lstsq(self.put(a), self.put(b), rcond=None)
                self.assertEqual(rank, np.linalg.matrix_rank(a[1]))
                self.near(x[1], np.linalg.lstsq(a[1], b[1], rcond=None)[0])
                self.near(residuals, (abs(a @ self.get(x) - b) ** 2).sum(1))

    def test_a_failed_entry_raises_or_becomes_nan(self) -> None:
        a = self.put(np.array([[[2.0, 0], [0, 4]], [[1, 1], [1, 1]]]))
        with self.assertRaisesRegex(gbio.LinAlgError, "entry 1 of a is singular") as caught:
            gbio.inv(a)
        self.assertEqual(caught.exception.info.tolist(), [0, 2])
        self.assertRaisesRegex(gbio.LinAlgError, "entry 1 .* positive definite", gbio.cholesky, a)
        self.assertRaisesRegex(gbio.LinAlgError, "entry 0 of a is singular", gbio.solve, a[1], a)
        self.assertRaisesRegex(gbio.LinAlgError, "not finite", gbio.eigh, a * np.nan)
        self.near(gbio.solve(a, a[0, 0], check=False), np.array([[1, 0], [np.nan, np.nan]]))

    def test_lstsq_refuses_a_rank_that_is_full_only_by_rounding(self) -> None:
        t = np.array([0.1, 0.7, 1.3, 2.9])
        a = np.stack([np.stack([t**0, t, last], 1) for last in (t * t, t / 3 + 0.2)])
        for systems, b in ((a, t), (a.transpose(0, 2, 1), t[:3])):
            with self.assertRaisesRegex(gbio.LinAlgError, "entry 1 .* full rank") as caught:
                gbio.lstsq(self.put(systems), self.put(b))
            self.assertEqual(caught.exception.info.tolist(), [0, 3])
        self.assertRaisesRegex(
            gbio.LinAlgError, "entry 0", gbio.lstsq, self.put(a), self.put(t), 0.9
        )

    def test_bad_arguments_are_named(self) -> None:
        a = self.put(matrices("float32", 2, 3, 4))
        self.assertRaisesRegex(ValueError, r"a has the shape \(2, 3, 4\)", gbio.inv, a)
        self.assertRaisesRegex(ValueError, "b has the shape .* 3 rows", gbio.lstsq, a, a[:, :2])
        self.assertRaisesRegex(ValueError, "batch axes", gbio.lstsq, a, a[[0, 0, 0]])
        self.assertRaisesRegex(ValueError, "mode is 'raw'", gbio.qr, a, "raw")
        self.assertRaisesRegex(TypeError, "a is a list", gbio.inv, [[1.0]])
        self.assertRaisesRegex(TypeError, "float16", gbio.inv, self.put(np.eye(2, dtype="float16")))


class OnPytorch(OnNumpy):
    def setUp(self) -> None:
        self.torch = self.gpu_library("torch")

    def put(self, array: Any) -> Any:
        return self.torch.tensor(array.copy(), device="cuda")

    def get(self, array: Any) -> Any:
        return array.cpu().numpy()


class OnCupy(OnNumpy):
    def setUp(self) -> None:
        self.cupy = self.gpu_library("cupy")

    def put(self, array: Any) -> Any:
        return self.cupy.array(array)

    def get(self, array: Any) -> Any:
        return array.get()

"""The choice of a device, and arrays on other GPUs."""

import contextlib
import os
import subprocess
import sys
import types
from unittest import mock

import gbio
from python_case import DEVICES, PythonCase


class Devices(PythonCase):
    def test_auto_takes_a_gpu_only_for_work_that_pays_for_its_start(self):
        script = """if True:
            import gbio, random
            random.seed(1)
            group = ["".join(random.choices("ACGT", k=490)) for _ in range(30)]
            for groups in ([group], [group] * 20, [group] * 400, [group] * 20, [["ACGT"] * 3]):
                print(gbio.poa_consensus(groups, threads=1)[0].on_gpu)
        """
        printed = subprocess.check_output([sys.executable, "-W", "error", "-c", script], text=True)
        large = str("gpu" in DEVICES)
        self.assertEqual(printed.split(), ["False", "False", large, large, "False"])

    def test_an_aligner_passes_over_a_nearly_full_gpu(self):
        if os.environ.get("GBIO_FILL_GPU") != "1":
            self.skipTest("it starves other users of the GPU, so it takes GBIO_FILL_GPU=1")
        self.gpu_library("torch")
        script = """if True:
            import gbio, torch
            size = torch.cuda.mem_get_info()[0] - (200 << 20)
            held = torch.empty(size, dtype=torch.uint8, device="cuda")
            gbio.Aligner(seq="GATTACA" * 100)
        """
        only_the_first = {**os.environ, "CUDA_VISIBLE_DEVICES": "0"}
        command = [sys.executable, "-c", script]
        result = subprocess.run(command, env=only_the_first, capture_output=True, check=True)
        self.assertRegex(result.stderr, b"using the CPU.* GPU 0 is nearly full")

    def test_a_tensor_is_exported_with_its_own_gpu_current(self):
        current, exports = [0], []

        @contextlib.contextmanager
        def device(ordinal):
            current.append(ordinal)
            yield
            current.pop()

        class Tensor:
            requires_grad = False
            is_conj = is_neg = bool

            def __dlpack_device__(self):
                return 2, 1

            def __dlpack__(self, stream):  # As before DLPack 1.0.
                exports.append((current[-1], stream))

        torch = types.SimpleNamespace(Tensor=Tensor, cuda=types.SimpleNamespace(device=device))
        with (
            mock.patch.dict(sys.modules, torch=torch),
            mock.patch("gbio._arrays.context"),
            mock.patch("gbio._core.copy"),
        ):
            gbio.copy(Tensor(), Tensor(), stream=7)
        self.assertEqual((exports, current), ([(1, 7), (1, 7)], [0]))

    def test_bad_reservations_are_named(self):
        self.assertRaisesRegex(ValueError, "size is -1", gbio.reserve_scratch, -1, 0)
        self.assertRaisesRegex(ValueError, "'cpu'", gbio.reserve_scratch, 1, 0, device="cpu")
        self.assertRaisesRegex(TypeError, "stream is None", gbio.reserve_scratch, 1, None)

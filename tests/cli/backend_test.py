"""What --backend auto chooses, and what it says."""

import contextlib
import ctypes
import os
import re
import unittest

from command_case import GBIO, UNDER_ASAN, CommandCase, backends

GROUP = b">a\nGATTACA\n>b\nGATACA\n>c\nGATTACA\n"
GENOME = ("reads.fq", "overlaps.paf", "draft.fa")
# Each takes one thread over a second, and a GPU far less.
LARGE_JOBS = (("consensus", "-t", 1, "windows.fq"), ("polish", "-t", 1, *GENOME))


def with_variables(**variables):
    return {"env": {**os.environ, **variables}}


@contextlib.contextmanager
def gpu_with_only(free_mib):
    """Holds the rest of GPU 0's memory."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, pointer = ctypes.c_void_p(), ctypes.c_uint64()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    size = ctypes.c_size_t(free.value - (free_mib << 20))
    assert cuda.cuMemAlloc_v2(ctypes.byref(pointer), size) == 0
    try:
        yield
    finally:
        cuda.cuMemFree_v2(pointer)


class Auto(CommandCase):
    def simulate(self):
        self.gbio("simulate", "windows", ".", "--count", 250)
        self.gbio("simulate", "genome", ".", "--length", "100k")

    def require_gpu(self):
        if "gpu" not in backends():
            self.skipTest("no GPU")
        self.simulate()

    def test_a_small_job_loads_neither_cuda_nor_highway(self):
        self.gbio("simulate", "windows", ".", "--count", 3)
        self.gbio("simulate", "genome", ".", "--length", "2k", "--read-length", "1k")
        self.write("group.fa", GROUP)
        for job in (("spoa", "group.fa"), ("consensus", "windows.fq"), ("polish", *GENOME)):
            result = self.succeed(GBIO, *job, **with_variables(LD_DEBUG="libs"))
            self.assert_says(result, "libstdc++", "(no GPU would end this job sooner)")
            self.assertNotIn(b"libcuda", result.stderr)
            if not re.search(rb"lib[at]san", result.stderr):  # Assertions need it.
                self.assertNotIn(b"libhwy", result.stderr)

    def test_a_machine_without_a_gpu_is_told_so(self):
        hidden = with_variables(CUDA_VISIBLE_DEVICES="")
        reason = (
            "(this machine has no NVIDIA driver|CUDA_VISIBLE_DEVICES shows none|.* without CUDA)"
        )
        self.assertRegex(self.gbio("info", **hidden).decode(), f"\nNo GPU: {reason}\n")
        self.simulate()
        if UNDER_ASAN:
            self.skipTest("large jobs take too long under a sanitizer")
        for job in LARGE_JOBS:
            summary = self.succeed(GBIO, *job, **hidden).stderr.decode()
            self.assertRegex(summary, rf"on the CPU, 1 thread \(no GPU: {reason}\)")
            self.assertNotIn("warning", summary)

    def test_a_cap_that_is_too_low_for_cuda_means_the_cpu(self):
        self.gbio("simulate", "genome", ".", "--length", "2k", "--read-length", "1k")
        result = self.succeed(GBIO, "polish", "--memory", "200M", "-t", 1, *GENOME)
        self.assert_says(result, "no GPU: --memory is too low for CUDA")

    def test_a_large_job_takes_the_gpu(self):
        self.require_gpu()
        for job in LARGE_JOBS:
            result = self.succeed(GBIO, *job)
            self.assert_says(result, " on GPU 0 (")
            self.assertEqual(result.stdout, self.gbio(*job, "--backend", "cpu", "-t", 0))

    def test_a_gpu_without_code_is_passed_over(self):
        if not re.search(rb" for( \d+-real)+[,\n]", self.gbio("info")):
            self.skipTest("it takes a build without PTX")
        self.require_gpu()
        ignoring_machine_code = with_variables(CUDA_FORCE_PTX_JIT="1")
        for job in LARGE_JOBS:
            result = self.succeed(GBIO, *job, **ignoring_machine_code)
            self.assert_says(result, "warning: using the CPU", "this build has no code for sm_")
            result = self.execute(GBIO, *job, "--backend", "gpu", **ignoring_machine_code)
            self.assert_refused(result, "this build has no code for sm_")

    def test_a_nearly_full_gpu_is_passed_over(self):
        if os.environ.get("GBIO_FILL_GPU") != "1":
            self.skipTest("it starves other users of the GPU, so it takes GBIO_FILL_GPU=1")
        self.require_gpu()
        only_the_first = with_variables(CUDA_VISIBLE_DEVICES="0")
        for free_mib, job in zip((300, 700), LARGE_JOBS):
            with gpu_with_only(free_mib):
                result = self.succeed(GBIO, *job, **only_the_first)
            self.assert_says(result, "warning: using the CPU", "GPU 0 is nearly full")
            self.assertEqual(result.stdout, self.gbio(*job, "--backend", "gpu"))


if __name__ == "__main__":
    unittest.main()

"""gbio as `cmake --install` and the packages leave it."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

from package_case import BUILD, REQUIRED_DEVICE, ROOT, PackageCase, run, setting

PACKAGES = BUILD / "packages"


class Installed(PackageCase):
    prefix: ClassVar[Path]
    lib: ClassVar[Path]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        run("cmake", "--install", BUILD, "--prefix", cls.folder / "installed")
        cls.prefix = (cls.folder / "installed").rename(cls.folder / "moved")
        cls.lib = cls.prefix / setting("CMAKE_INSTALL_LIBDIR")

    def library_path(self) -> str:
        return f"{self.lib}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")

    def test_a_cmake_project_runs_poa_matmul_and_polishing(self) -> None:
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCMAKE_CXX_STANDARD=17"]
        for project in ("examples", "examples/installed"):
            build = self.folder / project / "build"
            run("cmake", "-GNinja", "-S", self.folder / project, "-B", build, *options)
            commands = run("cmake", "--build", build, "--verbose")
            self.assertNotRegex(commands, rf"(?i)cuda|\+\+20|{re.escape(str(ROOT))}/")
        self.assert_first_example(run(self.folder / "examples/build/first"))

        refused = subprocess.run([build / "polisher", "x", "y", "z"], capture_output=True)
        self.assertEqual(refused.returncode, 1, "an exception must cross the libraries")
        sample = self.data("polish/lambda")
        files = ["sample_reads.fastq.gz", "sample_overlaps.paf.gz", "sample_layout.fasta.gz"]
        expected = gzip.decompress((sample / "polished.fasta.gz").read_bytes()).decode()
        self.assertEqual(run(build / "polisher", *files, cwd=sample), expected)

    def test_pkg_config_serves_every_header_as_cxx17(self) -> None:
        flags = run(
            "pkg-config",
            "--cflags",
            "--libs",
            "gbio_polish",
            PKG_CONFIG_PATH=self.lib / "pkgconfig",
        ).split()
        headers = sorted(f"-include{path}" for path in self.prefix.glob("include/gbio/**/*.hpp"))
        self.assertEqual(len(headers), len(list(ROOT.glob("include/gbio/**/*.hpp"))))
        program = self.folder / "first"
        strict = ["-std=c++17", "-Wall", "-Wpedantic", "-Werror"]
        run("c++", *strict, *headers[::-1], "-fsyntax-only", "-xc++", "/dev/null", *flags)
        run("c++", *strict, *headers, self.folder / "examples/first.cpp", *flags, "-o", program)
        self.assert_first_example(run(program, LD_LIBRARY_PATH=self.library_path()))

    def test_libraries_are_versioned_and_need_no_cuda(self) -> None:
        for name in ("libgbio.so", "libgbio_polish.so"):
            dynamic = run("readelf", "--dynamic", self.lib / name)
            self.assertRegex(dynamic, rf"soname: \[{name}\.\d+\]")
            self.assertNotIn("libcu", dynamic)
            for symbol in run("nm", "--dynamic", "--defined-only", self.lib / name).splitlines():
                self.assertIn("4gbio", symbol)
        self.assertNotIn("libhts", run("readelf", "--dynamic", self.lib / "libgbio.so"))
        self.assertNotIn("libcu", run("readelf", "--dynamic", self.prefix / "bin/gbio"))

    def test_only_the_internals_that_headers_name_are_exported(self) -> None:
        headers = "".join(path.read_text() for path in self.prefix.glob("include/gbio/**/*.hpp"))
        for name in ("libgbio.so", "libgbio_polish.so"):
            symbols = run("nm", "--dynamic", "--defined-only", "--demangle", self.lib / name)
            for internal in set(re.findall(r"^\w+ \w gbio::detail::(\w+)", symbols, re.MULTILINE)):
                self.assertRegex(headers, rf"\b{internal}(\(| final| :| {{)")

    def test_polishing_has_no_runtime_of_its_own(self) -> None:
        symbols = run("nm", "--demangle", self.lib / "libgbio_polish.so")
        self.assertIn("U gbio::Context::Context(", symbols)
        self.assertNotIn("T gbio::Context::Context(", symbols)

    def test_a_users_kernel_runs_through_the_shared_library(self) -> None:
        if setting("GBIO_CUDA_USED") != "ON":
            self.skipTest("the build has no CUDA")
        program = self.folder / "own_routine"
        source = self.folder / "examples/own_routine.cu"
        flags = [f"-I{self.prefix}/include", f"-L{self.lib}", "-lgbio", "-o", program]
        run(setting("CMAKE_CUDA_COMPILER"), "-std=c++17", source, *flags)
        cache = self.folder / "cache"
        output = run(program, LD_LIBRARY_PATH=self.library_path(), GBIO_CACHE_DIR=cache)
        self.assertIn("TGTAATCTTT on ", output)
        has_gpu = REQUIRED_DEVICE or "No GPU" not in run(self.prefix / "bin/gbio", "info")
        self.assertIn("(user cache)" if has_gpu else " on CPU\n", output)

    def test_the_commands_of_the_first_page_work(self) -> None:
        page = (ROOT / "docs/getting-started.md").read_text()
        scripts = re.findall(r"^```sh\n(gbio .*?)^```", page, re.MULTILINE | re.DOTALL)
        self.assertTrue(scripts)
        path = f"{self.prefix / 'bin'}:{os.environ['PATH']}"
        for script in scripts:
            self.assertIn("%", run("bash", "-ec", script, cwd=self.folder, PATH=path))


class Packages(PackageCase):
    def check_tree(self, prefix: Path) -> None:
        for name in ("include/gbio/poa.hpp", "share/doc/gbio/LICENSE"):
            self.assertTrue((prefix / name).is_file(), name)
        for name in ("libgbio.so.*.*.*", "gbio-config.cmake", "gbio.pc"):
            self.only(prefix, f"**/{name}")
        self.assertIn("--tune", run(prefix / "libexec/gbio/matmul_benchmark", "--help"))

        backend = f"--backend={REQUIRED_DEVICE.lower() or 'auto'}"
        expected = gzip.decompress(self.data("poa/lambda.expected.fa.gz").read_bytes()).decode()
        consensus = run(prefix / "bin/gbio", "consensus", backend, self.data("poa/lambda.fq.gz"))
        self.assertEqual(consensus, expected)

    def test_deb(self) -> None:
        product = self.only(PACKAGES, "gbio_*.deb")
        depends = run("dpkg-deb", "--field", product, "Depends")
        self.assertIn("libhts", depends)
        self.assertNotRegex(depends, "cuda|cublas|nvidia|spoa")
        for package in (product, self.only(PACKAGES, "gbio-benchmarks_*.deb")):
            run("dpkg-deb", "--extract", package, self.folder / "deb")
        self.check_tree(self.folder / "deb/usr")

    def test_archive(self) -> None:
        shutil.unpack_archive(self.only(PACKAGES, "gbio-*.tar.gz"), self.folder / "archive")
        self.check_tree(self.only(self.folder / "archive", "*"))


class Wheel(PackageCase):
    def test_it_passes_the_python_tests(self) -> None:
        python = self.new_python()
        wheel = self.only(PACKAGES, f"gbio-*-cp3{sys.version_info.minor}-*manylinux*.whl")
        run(python, "-m", "pip", "install", wheel, "-r", ROOT / "tests/python/requirements.txt")
        self.run_python_tests(python, "*_test.py")

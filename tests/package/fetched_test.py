"""gbio built from a git URL. It is CPU-only, unless GBIO_FETCH_CUDA is ON."""

import os
import shutil
from pathlib import Path
from typing import ClassVar

from package_case import REQUIRED_DEVICE, ROOT, PackageCase, run, setting

CUDA = os.environ.get("GBIO_FETCH_CUDA", "OFF")
# The build's own flags, and a build folder at the top of the sources, let ccache reuse its objects.
OPTIONS = [
    "-DCMAKE_BUILD_TYPE=Release",
    f"-DGBIO_CUDA={CUDA}",
    f"-DGBIO_WARNINGS_AS_ERRORS={setting('GBIO_WARNINGS_AS_ERRORS')}",
]
NOT_FOR_THE_LIBRARY = ["CLI11", "GTest", "MPI", "PkgConfig", "Python3", "benchmark"]


class Fetched(PackageCase):
    repository: ClassVar[Path]

    @classmethod
    def setUpClass(cls) -> None:
        """Makes a repository of the working tree, so that uncommitted changes are tested too."""
        super().setUpClass()
        cls.repository = cls.folder / "repository"
        run("git", "init", "--initial-branch=main", cls.repository)
        git = ["git", f"--git-dir={cls.repository / '.git'}"]
        run(*git, "add", "--all", cwd=ROOT)
        run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Snapshot", cwd=ROOT)

    def configure(self, project: Path, build: Path, *options: str) -> None:
        hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in NOT_FOR_THE_LIBRARY]
        run("cmake", "-GNinja", "-S", project, "-B", build, *OPTIONS, *hidden, *options)
        targets = run("cmake", "--build", build, "--target", "help")
        self.assertIn("libgbio.a", targets)
        self.assertNotRegex(targets, "_test|_benchmark|gbio_cli|gbio_io")

    def test_fetch_content(self) -> None:
        project = self.folder / "examples/fetched"
        self.configure(project, self.folder / "fetch", f"-DGBIO_URL={self.repository.as_uri()}")
        fetched = self.folder / "fetch/_deps/gbio-src"
        build = fetched / "build"
        self.configure(project, build, f"-DFETCHCONTENT_SOURCE_DIR_GBIO={fetched}")
        run("cmake", "--build", build, CCACHE_BASEDIR=self.folder)
        self.assert_first_example(run(build / "first"), REQUIRED_DEVICE if CUDA == "ON" else "CPU")

    def test_add_subdirectory_leaves_the_parent_alone(self) -> None:
        project = self.folder / "parent"
        run("git", "clone", self.repository, project / "gbio")
        shutil.copy(self.folder / "examples/first.cpp", project)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\n"
            "project(parent LANGUAGES CXX)\n"
            "add_subdirectory(gbio)\n"
            "add_executable(first first.cpp)\n"
            "target_link_libraries(first PRIVATE gbio::gbio)\n"
        )
        build = project / "build"
        self.configure(project, build, "-DCMAKE_BUILD_TYPE=", f"-DGBIO_CUDA={setting('GBIO_CUDA')}")
        commands = run("ninja", "-C", build, "-t", "commands", "first").splitlines()
        (parents,) = (line for line in commands if line.endswith("first.cpp"))
        self.assertNotRegex(parents, r"-O3|-Wall|\+\+20")
        self.assertIn("-O3", next(line for line in commands if line.endswith("fill.cpp")))

    def test_pip(self) -> None:
        python = self.new_python()
        run(
            *(python, "-m", "pip", "install", "numpy", f"git+{self.repository.as_uri()}"),
            SKBUILD_CMAKE_ARGS=";".join(OPTIONS),
            SKBUILD_BUILD_DIR="build",
            CXX=setting("CMAKE_CXX_COMPILER"),
            TMPDIR=self.folder,
            CCACHE_BASEDIR=self.folder,
        )
        variables = {} if CUDA == "ON" else {"GBIO_REQUIRE_GPU": "0"}
        self.run_python_tests(python, "first_test.py", **variables)

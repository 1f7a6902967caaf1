"""A CMake project outside the checkout builds Weft as a part of itself."""

import re
from pathlib import Path

from checks.scratch import (
    EXPECTED,
    OVERFLOW_REPORT,
    SOURCES,
    ScratchTest,
    cmake_build,
    cmake_configure,
    commit_working_tree,
    run,
    slow,
)
from driver import workspace
from driver.workspace import ROOT


class SubprojectTest(ScratchTest):
    repository: Path
    commit: str
    archive: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        workspace.install_debian(["cmake", "make"])
        cls.repository = cls.scratch / "a folder/weft"
        cls.commit = commit_working_tree(cls.repository)
        run("tools/release", cls.scratch, cwd=cls.repository)
        (cls.archive,) = cls.scratch.glob("*.tar.gz")

    def setUp(self) -> None:
        self.build = self.scratch / self.id().rpartition(".")[2]
        self.program = self.build / "use"

    def configure(self, **variables: str | Path) -> None:
        defaults: dict[str, str | Path] = {"LANGUAGE": "CXX", "FOLDER": self.repository}
        cmake_configure(SOURCES / "parent", self.build, **(defaults | variables))

    def assert_runs(self, source: str, *emulator: str, **variables: str | Path) -> None:
        self.configure(SOURCE=source, **variables)
        cmake_build(self.build)
        self.assertEqual(run(*emulator, self.program, cwd=ROOT), EXPECTED[source])

    def compiled_layers(self) -> set[str]:
        objects = map(str, self.build.rglob("*.o"))
        return {layer for path in objects for layer in re.findall(r"/runtime/(\w+)/", path)}

    def test_parent_keeps_its_settings_and_builds_nothing_unasked(self) -> None:
        def settings() -> set[str]:
            lines = (self.build / "CMakeCache.txt").read_text().splitlines()
            ignored = r"//|weft_|WEFT_|FOLDER:|CMAKE_NUMBER_OF_MAKEFILES:"
            return {line for line in lines if not re.match(ignored, line)}

        self.configure(FOLDER="")
        before = settings()
        self.configure()
        self.assertEqual(settings(), before)
        cmake_build(self.build)
        self.assertEqual(self.compiled_layers(), set())
        run("cmake", "--install", self.build, "--prefix", self.build / "prefix", cwd=ROOT)
        self.assertFalse((self.build / "prefix").exists())

    def test_parts_bring_only_their_layers(self) -> None:
        self.configure(SOURCE="use.cc", LIBRARIES="weft::guest")
        self.assertIn("undefined reference", cmake_build(self.build, succeeds=False))
        self.assertEqual(self.compiled_layers(), {"base", "stack", "context", "guest"})
        self.assert_runs("use.cc", LIBRARIES="weft::guest;weft::generator")
        self.assertEqual(self.compiled_layers(), {"base", "stack", "context", "guest", "fiber"})

        self.configure(SOURCE="overflow.cc", LIBRARIES="weft::fiber")
        cmake_build(self.build)
        self.assertIn(OVERFLOW_REPORT, run(self.program, cwd=ROOT, succeeds=False))

    def test_c_project_fetches_by_git_with_gcc15_and_lto(self) -> None:
        tools = workspace.install_conda_repository("gcc15")
        self.assert_runs(
            "use.c",
            FETCH=f"GIT_REPOSITORY;{self.repository.as_uri()};GIT_TAG;{self.commit}",
            LANGUAGE="C",
            LIBRARIES="weft::weft",
            CMAKE_BUILD_TYPE="Release",
            CMAKE_C_COMPILER=tools / "x86_64-conda-linux-gnu-gcc",
            CMAKE_CXX_COMPILER=tools / "x86_64-conda-linux-gnu-g++",
            CMAKE_INTERPROCEDURAL_OPTIMIZATION="ON",
        )

    def test_fetches_an_archive_with_thread_sanitizer(self) -> None:
        self.assert_runs(
            "tasks.cc",
            FETCH=f"URL;{self.archive}",
            LIBRARIES="weft::scheduler;weft::channel",
            CMAKE_CXX_COMPILER="clang++-19",
            FLAGS="-fsanitize=thread",
        )
        report = run(self.program, "race", cwd=ROOT, succeeds=False)
        self.assertRegex(report, "(?s)data race.*RaceWithTask")

    def test_shared_libraries_with_clang21(self) -> None:
        tools = workspace.install_conda_repository("clang21")
        self.assert_runs(
            "tasks.cc",
            LIBRARIES="weft::scheduler",
            BUILD_SHARED_LIBS="ON",
            CMAKE_BUILD_RPATH=tools.parent / "lib",
            CMAKE_BUILD_TYPE="Release",
            CMAKE_CXX_COMPILER=tools / "clang++",
        )
        self.assertIn("[libweft.so", run("readelf", "--dynamic", self.program, cwd=ROOT))

    @slow
    def test_cross_toolchain(self) -> None:
        workspace.install_debian(workspace.configurations()["aarch64"].debian)
        self.assert_runs(
            "use.cc",
            *["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
            LIBRARIES="weft::shared",
            CMAKE_CXX_COMPILER="aarch64-linux-gnu-g++",
            CMAKE_SYSTEM_NAME="Linux",
        )

    @slow
    def test_address_sanitizer(self) -> None:
        self.assert_runs("tasks.cc", LIBRARIES="weft::weft", FLAGS="-fsanitize=address,undefined")

    @slow
    def test_clang_with_libcxx_and_lto(self) -> None:
        workspace.install_debian(workspace.configurations()["clang"].debian)
        self.assert_runs(
            "use.cc",
            LIBRARIES="weft::weft",
            CMAKE_BUILD_TYPE="Release",
            CMAKE_CXX_COMPILER="clang++-19",
            CMAKE_CXX_FLAGS="-stdlib=libc++",
            CMAKE_EXE_LINKER_FLAGS="-fuse-ld=lld",
            FLAGS="-flto=thin",
        )

    @slow
    def test_abseil_of_the_system_names_symbols(self) -> None:
        workspace.install_debian(["libabsl-dev"])
        self.configure(SOURCE="overflow.cc", LIBRARIES="weft::fiber", WEFT_USE_ABSEIL="ON")
        cmake_build(self.build)
        self.assertIn("UseLargeFrame", run(self.program, cwd=ROOT, succeeds=False))

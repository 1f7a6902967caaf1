"""CMake builds Weft with clang-cl itself, and programs use the result under Wine."""

from pathlib import Path

from checks.scratch import EVERYTHING, ScratchTest, cmake_build, cmake_configure, run, slow
from driver import workspace
from driver.workspace import ROOT

TESTS = ROOT / "conformance/cmake"


class ClangClTest(ScratchTest):
    tools: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        workspace.install_debian(["cmake", "make", *workspace.configurations()["clang-cl"].debian])
        sdk = workspace.external_file("@msvc_sdk//:BUILD.bazel").parent / "prefix"
        cls.tools = sdk.resolve() / "bin"

    def configure(self, source: Path, name: str, **variables: str | Path) -> Path:
        defaults: dict[str, str | Path] = {
            "CMAKE_AR": self.tools / "llvm-lib",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_C_COMPILER": self.tools / "clang-cl",
            "CMAKE_CROSSCOMPILING_EMULATOR": ROOT / "platforms/win64/wine.sh",
            "CMAKE_CXX_COMPILER": self.tools / "clang-cl",
            "CMAKE_LINKER": self.tools / "lld-link",
            "CMAKE_SYSTEM_NAME": "Windows",
            "CMAKE_TOOLCHAIN_FILE": ROOT / "platforms/clang-cl/toolchain.cmake",
        }
        if EVERYTHING and source == TESTS:
            defaults["GOOGLETEST"] = workspace.external_file("@googletest//:BUILD.bazel").parent
        cmake_configure(source, self.scratch / name, **(defaults | variables))
        return self.scratch / name

    def assert_tests_pass(self, build: Path) -> None:
        cmake_build(build)
        run("ctest", "--no-tests=error", "--output-on-failure", cwd=build)

    def test_installed_dll_with_control_flow_guard(self) -> None:
        prefix = self.scratch / "a prefix"
        guarded = {"CMAKE_CXX_FLAGS": "/EHsc /guard:cf"}
        library = self.configure(ROOT, "library", BUILD_SHARED_LIBS="ON", **guarded)
        cmake_build(library)
        run("cmake", "--install", library, "--prefix", prefix, cwd=ROOT)

        asks_for_shadow_stack = {"CMAKE_EXE_LINKER_FLAGS": "/CETCOMPAT"}
        build = self.configure(TESTS, "programs", CMAKE_PREFIX_PATH=prefix, **asks_for_shadow_stack)
        (dll,) = prefix.glob("bin/weft-*.dll")
        (build / dll.name).symlink_to(dll)
        self.assert_tests_pass(build)
        (program,) = build.glob("*_use_cc.exe")
        headers = run(
            "llvm-readobj-19", "--coff-imports", "--coff-debug-directory", program, cwd=ROOT
        )
        self.assertIn(dll.name, headers)
        self.assertNotIn("CET_COMPAT", headers)

        # cl's guest calls have another convention.
        as_cl = {"CMAKE_C_FLAGS": "-DWEFT_NO_GNU_EXTENSIONS"}
        build = self.configure(TESTS, "mixed", CMAKE_PREFIX_PATH=prefix, **as_cl)
        command = "cmake --build . --target tools_checks_consumer_use_c >&2"
        errors = run("sh", "-c", command, cwd=build, succeeds=False)
        self.assertIn("weft_built_for_win64_guests", errors)

    @slow
    def test_static_library_without_gnu_extensions(self) -> None:
        self.assert_tests_pass(self.configure(TESTS, "as_cl", WEFT_NO_GNU_EXTENSIONS="ON"))

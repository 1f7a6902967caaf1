"""A CMake project builds Weft for further targets, and is refused for unsupported ones."""

from pathlib import Path

from checks.scratch import (
    EVERYTHING,
    EXPECTED,
    SOURCES,
    ScratchTest,
    cmake_build,
    cmake_configure,
    run,
    slow,
)
from driver import workspace
from driver.workspace import BAZEL, ROOT

# So that the linker must resolve every symbol that the library uses.
WHOLE_LIBRARY = "-Wl,--whole-archive;weft::weft;-Wl,--no-whole-archive;-Wl,--no-gc-sections"


def install(repository: str) -> Path:
    """Returns the prefix of a repository in MODULE.bazel that has an installer of its own."""
    script = ROOT / f"tools/setup/{repository}.sh"
    return Path(workspace.output(script, *workspace.repository_packages(repository)))


def settings(name: str) -> dict[str, str]:
    configuration = workspace.configurations()[name]
    workspace.install_debian(configuration.debian)
    return configuration.cmake or {}


def zig(target: str, system: str) -> dict[str, str]:
    tools = install("zig") / "bin"
    return {
        "CMAKE_AR": f"{tools}/zig-ar",
        "CMAKE_CXX_COMPILER": f"{tools}/{target}-c++",
        "CMAKE_CXX_FLAGS": "-O0 -g0",
        # Zig links with the last level that it is given.
        "CMAKE_EXE_LINKER_FLAGS": "-O2",
        "CMAKE_RANLIB": f"{tools}/zig-ranlib",
        "CMAKE_SYSTEM_NAME": system,
    }


class PortTest(ScratchTest):
    def setUp(self) -> None:
        workspace.install_debian(["cmake", "make"])
        self.build = self.scratch / self.id().rpartition(".")[2]

    def compile(self, source: str, libraries: str, variables: dict[str, str]) -> Path:
        given = {"LANGUAGE": "CXX", "SOURCE": source, "LIBRARIES": libraries, **variables}
        cmake_configure(SOURCES / "parent", self.build, FOLDER=ROOT, **given)
        cmake_build(self.build)
        return self.build / ("use.exe" if given["CMAKE_SYSTEM_NAME"] == "Windows" else "use")

    def assert_runs(self, variables: dict[str, str], *emulator: str | Path) -> None:
        programs = {"use.cc": "weft::guest;weft::generator"}
        programs |= {"tasks.cc": "weft::weft"} if EVERYTHING else {}
        for source, libraries in programs.items():
            program = self.compile(source, libraries, variables)
            self.assertEqual(run(*emulator, program, cwd=self.scratch), EXPECTED[source])

    def test_i686(self) -> None:
        self.assert_runs(settings("i686") | {"CMAKE_EXE_LINKER_FLAGS": "-static"})

    def test_musl(self) -> None:
        self.assert_runs(zig("x86_64-linux-musl", "Linux"))

    def test_s390x(self) -> None:
        self.assert_runs(settings("s390x"), "qemu-s390x", "-L", "/usr/s390x-linux-gnu")

    def test_win32(self) -> None:
        variables = settings("win32") | {"CMAKE_EXE_LINKER_FLAGS": "-static"}
        wine = ROOT / "platforms/win64/wine.sh"
        self.assert_runs(variables, "env", f"WINE32={install('wine32')}", wine)

    @slow
    def test_macos_links(self) -> None:
        program = self.compile("tasks.cc", WHOLE_LIBRARY, zig("aarch64-macos", "Darwin"))
        mach_o_for_arm64 = bytes.fromhex("cffaedfe 0c000001")
        self.assertEqual(program.read_bytes()[:8], mach_o_for_arm64)
        self.assertIn(b"sceFiberRun", program.read_bytes())

    @slow
    def test_freebsd_links(self) -> None:
        program = self.compile("tasks.cc", WHOLE_LIBRARY, zig("x86_64-freebsd", "FreeBSD"))
        self.assertIn("FreeBSD", run("readelf", "--notes", program, cwd=ROOT))
        self.assertIn(b"sceFiberRun", program.read_bytes())


class RefusalTest(ScratchTest):
    def test_cmake(self) -> None:
        workspace.install_debian(["clang-19", "cmake", "make"])
        for target, system, message in [
            ("aarch64-w64-mingw32", "Windows", "Weft has no context switch for this platform"),
            ("msp430-none-elf", "Generic", "Weft has no context switch for this platform"),
            ("x86_64-linux-gnux32", "Linux", "Weft does not support 32-bit pointers"),
            ("x86_64-pc-cygwin", "CYGWIN", "Weft does not support Cygwin"),
            ("x86_64-unknown-openbsd", "OpenBSD", "Weft does not support OpenBSD"),
        ]:
            command = ["cmake", "-S", ".", "-B", f"{self.scratch}/{target}"]
            command += ["-DCMAKE_CXX_COMPILER=clang++-19", f"-DCMAKE_CXX_COMPILER_TARGET={target}"]
            command += [f"-DCMAKE_SYSTEM_NAME={system}"]
            # No libraries for these targets are installed.
            command += ["-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
            with self.subTest(target):
                self.assertIn(message, run(*command, cwd=ROOT, succeeds=False))

    # consumers.py has the platform for which no back end is declared.
    def test_bazel(self) -> None:
        settings("i686")
        for flag, target, message in [
            ("-mx32", "//arch/x86", "Weft does not support 32-bit pointers"),
            ("--target=i686-linux-gnu", "//arch", "give Bazel a platform with cpu:x86_32"),
        ]:
            command = [BAZEL, "build", "--config=clang-libstdcxx", f"--copt={flag}", "-k", target]
            with self.subTest(flag):
                self.assertIn(message, run(*command, cwd=ROOT, succeeds=False))

    def test_musl_on_a_cpu_with_no_back_end(self) -> None:
        command: list[str | Path] = [install("zig") / "bin/x86_64-linux-musl-c++", "-std=c++20"]
        command += ["-target", "s390x-linux-musl", "-Iinclude", "-c", "arch/spill.cc"]
        errors = run(*command, "-o", self.scratch / "spill.o", cwd=ROOT, succeeds=False)
        self.assertIn("the C library has no swapcontext", errors)

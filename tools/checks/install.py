"""C and C++ programs build against what tools/install installs, after it is moved."""

import re
import shlex
import subprocess
from pathlib import Path

from checks.scratch import (
    EVERYTHING,
    EXPECTED,
    OVERFLOW_REPORT,
    SOURCES,
    ScratchTest,
    cmake_build,
    cmake_configure,
    run,
    slow,
)
from driver import workspace
from driver.workspace import ROOT


def _language(source: str) -> str:
    return "C" if source.endswith(".c") else "CXX"


class Installation(ScratchTest):
    """The tests for every platform. A subclass describes one."""

    install_flags: list[str] = []
    compilers: dict[str, str]
    link_flags: list[str] = []
    cmake_variables: dict[str, str] = {}
    libraries: dict[str, str]  # The pkg-config package for each CMake target.
    binutils_prefix = ""
    suffix = ""
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        workspace.install_debian(["cmake", "make", "pkg-config"])
        run("tools/install", *cls.install_flags, cls.scratch / "first", cwd=ROOT)
        cls.prefix = (cls.scratch / "first").rename(cls.scratch / "moved here")

    def execute(self, *command: str | Path) -> str:
        raise NotImplementedError

    def build_by_pkg_config(self, source: str, package: str, *flags: str) -> Path:
        search = f"PKG_CONFIG_LIBDIR={self.prefix}/lib/pkgconfig"
        given = run("env", search, "pkg-config", "--cflags", "--libs", package, cwd=ROOT)
        language = _language(source)
        program = self.scratch / f"program{self.suffix}"
        command = [self.compilers[language], "-std=c11" if language == "C" else "-std=c++20"]
        command += [source, *shlex.split(given), *self.link_flags, *flags]
        run(*command, "-o", program, cwd=SOURCES)
        return program

    def build_by_cmake(self, source: str, *libraries: str, further: str = "") -> list[Path]:
        """One program for each of the named targets."""
        language = _language(source)
        build = self.scratch / f"cmake_{language}"
        cmake_configure(
            SOURCES,
            build,
            CMAKE_PREFIX_PATH=self.prefix,
            FURTHER_LIBRARY=further,
            LANGUAGE=language,
            LIBRARIES=";".join(libraries),
            SOURCE=source,
            **{f"CMAKE_{language}_COMPILER": self.compilers[language]},
            **self.cmake_variables,
        )
        cmake_build(build)
        return [build / f"use_{name.partition('::')[2]}{self.suffix}" for name in libraries]

    def test_pkg_config(self) -> None:
        for package in self.libraries.values():
            for source in ("use.c", "use.cc"):
                program = self.build_by_pkg_config(source, package)
                self.assertEqual(self.execute(program), EXPECTED[source])

    def test_cmake(self) -> None:
        for source, part in [("use.c", "weft::c"), ("use.cc", "weft::generator")]:
            for program in self.build_by_cmake(source, part, *self.libraries):
                self.assertEqual(self.execute(program), EXPECTED[source])

    def test_abseil_comes_with_its_notice(self) -> None:
        notice = self.prefix / "share/weft/notices/abseil/LICENSE"
        self.assertIn("Apache License", notice.read_text())

    def test_descriptor_waits_are_declared_only_where_they_are_defined(self) -> None:
        self.assertEqual((self.prefix / "include/weft/io.h").exists(), isinstance(self, LinuxTest))

    def test_static_library_neither_defines_nor_needs_abseil(self) -> None:
        symbols = run(
            f"{self.binutils_prefix}nm", "--extern-only", "lib/libweft.a", cwd=self.prefix
        )
        self.assertIn("sceFiberRun", symbols)
        self.assertEqual(
            re.findall(r"\S*(?:\dabsl\d|Absl)\S*", symbols.replace("weft_absl", "")), []
        )

    def test_conformance_runner(self) -> None:
        script = min(self.prefix.glob("share/weft/conformance/**/switch/*"))
        runner = self.prefix / f"bin/weft-conformance{self.suffix}"
        self.assertIn("Switch", self.execute(runner, script))


class LinuxTest(Installation):
    # With --checked, the conformance runner is the one that the step `native` has built.
    install_flags = [] if EVERYTHING else ["--checked"]
    compilers = {"C": "gcc", "CXX": "g++"}
    libraries = {"weft::weft": "weft-static", "weft::shared": "weft"}

    def execute(self, *command: str | Path) -> str:
        return run("env", f"LD_LIBRARY_PATH={self.prefix}/lib", *command, cwd=self.scratch)

    def crash(self, program: Path) -> str:
        path = f"LD_LIBRARY_PATH={self.prefix}/lib"
        return run("env", path, program, cwd=self.scratch, succeeds=False)

    def test_program_with_no_shared_library_at_all(self) -> None:
        program = self.build_by_pkg_config("tasks.cc", "weft-static", "-static")
        self.assertEqual(self.execute(program), EXPECTED["tasks.cc"])

    def test_pkg_config_through_cmake(self) -> None:
        static, shared = self.build_by_cmake("use.c", "PkgConfig::static", "PkgConfig::dynamic")
        for program in (static, shared):
            self.assertEqual(self.execute(program), EXPECTED["use.c"])
            needed = run("readelf", "--dynamic", program, cwd=self.scratch)
            self.assertEqual("[libweft.so" in needed, program == shared)

    def test_frame_larger_than_the_guard_is_reported_by_name(self) -> None:
        report = f"(?s){OVERFLOW_REPORT}.*UseLargeFrame"
        for program in self.build_by_cmake("overflow.cc", *self.libraries):
            self.assertRegex(self.crash(program), report)
        for package in self.libraries.values():
            self.assertRegex(self.crash(self.build_by_pkg_config("overflow.cc", package)), report)
        unprotected = self.build_by_pkg_config("overflow.cc", "weft", "-fno-stack-clash-protection")
        self.assertNotIn(OVERFLOW_REPORT, self.crash(unprotected))

    def test_lock_check(self) -> None:
        source, message = "locked_wait.cc", "while it held a std::mutex"
        for program in self.build_by_cmake(source, *self.libraries, further="weft::lock_check"):
            self.assertIn(message, self.crash(program))
        for packages in ("weft weft-lock-check", "weft-lock-check weft-static"):
            self.assertIn(message, self.crash(self.build_by_pkg_config(source, packages)))
        self.execute(self.build_by_pkg_config(source, "weft-static"))

    def test_ldconfig_does_not_warn(self) -> None:
        # With these options it only reads the one folder.
        command = ["/sbin/ldconfig", "-nXv", str(self.prefix / "lib")]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertIn("libweft.so.", result.stdout)
        self.assertEqual(result.stderr, "")

    def test_gdb_extension_loads(self) -> None:
        extension = self.prefix / "share/weft/gdb/weft.py"
        commands = run("gdb", "-batch", "-nx", "-x", extension, "-ex", "help weft", cwd=ROOT)
        self.assertIn("weft fibers", commands)

    def test_no_user_is_marked_for_a_shadow_stack(self) -> None:
        # Without the system's start-up files, which may themselves clear the mark.
        command = ["g++", "-std=c++20", "-fcf-protection", "-fPIC", "-shared", "-nostdlib"]
        command += [f"-I{self.prefix}/include", f"-L{self.prefix}/lib", "use.cc"]
        user = self.scratch / "user.so"
        for libraries, expected in [([], "IBT, SHSTK"), (["-lweft"], "IBT")]:
            run(*command, "-Wl,--defsym=__dso_handle=0", *libraries, "-o", user, cwd=SOURCES)
            notes = run("readelf", "--notes", user, cwd=self.scratch)
            self.assertEqual(re.findall("x86 feature: (.*)", notes), [expected])

    def test_shared_library_exports_only_the_interface(self) -> None:
        headers = "".join(path.read_text() for path in self.prefix.glob("include/**/*.h"))
        # The extension finds the fibers of a stripped library through exported tables.
        extension = (self.prefix / "share/weft/gdb/weft_gdb/fibers.py").read_text()
        # The lock check is a library of its own, which calls into this one.
        lock_check = run("nm", "--undefined-only", "lib/libweft_lock_check.a", cwd=self.prefix)
        declared = set(re.findall(r"\w+", headers + extension + lock_check))
        options = ["--dynamic", "--defined-only", "--demangle", "--format=just-symbols"]
        (library,) = self.prefix.glob("lib/libweft.so.*")
        exports = run("nm", *options, library, cwd=self.prefix).splitlines()
        self.assertIn("sceFiberRun", exports)
        for name in ["weft", "sce_fiber", "sce_machine"]:
            header = (self.prefix / f"include/weft/{name}.h").read_text()
            self.assertLessEqual(set(re.findall(r"WEFT_API[^(;]*?(\w+)\(", header)), set(exports))
        # weft/arch/thread_local.h exports each thread-local, and a function named after it.
        for name in exports:
            if f"{name}_address" in exports:
                declared |= {name, f"{name}_address"}

        def is_declared(symbol: str) -> bool:
            name = re.split(r"[(<\[]", symbol)[0].rpartition(" for ")[2]
            return declared.issuperset(re.findall(r"\w+", name))

        self.assertEqual([symbol for symbol in exports if not is_declared(symbol)], [])


class Win64Test(Installation):
    install_flags = ["--config=win64", "--checked"] + ([] if EVERYTHING else ["--library-only"])
    binutils_prefix = "x86_64-w64-mingw32-"
    compilers = {"C": f"{binutils_prefix}gcc-posix", "CXX": f"{binutils_prefix}g++-posix"}
    # Wine is not told where MinGW's own libraries are.
    link_flags = ["-static"]
    cmake_variables = {"CMAKE_SYSTEM_NAME": "Windows", "CMAKE_EXE_LINKER_FLAGS": "-static"}
    libraries = {"weft::weft": "weft"}
    suffix = ".exe"

    def execute(self, *command: str | Path) -> str:
        return run(ROOT / "platforms/win64/wine.sh", *command, cwd=self.scratch)

    def test_dll(self) -> None:
        # The program and the DLL must share one C++ runtime.
        self.link_flags = []
        self.cmake_variables = {"CMAKE_SYSTEM_NAME": "Windows", "CMAKE_EXE_LINKER_FLAGS": ""}
        runtimes = [
            Path(run(self.compilers["CXX"], f"-print-file-name={name}", cwd=ROOT)).resolve().parent
            for name in ("libstdc++-6.dll", "libwinpthread-1.dll")
        ]
        search = "WINEPATH=" + ";".join(map(str, [self.prefix / "bin", *runtimes]))
        programs = {
            source: self.build_by_cmake(source, "weft::shared")[0]
            for source in ("use.c", "tasks.cc")
        } | {"use.cc": self.build_by_pkg_config("use.cc", "weft-shared")}
        for source, program in programs.items():
            self.assertRegex(program.read_bytes(), rb"weft-[\d.]+\.dll")
            output = run("env", search, ROOT / "platforms/win64/wine.sh", program, cwd=ROOT)
            self.assertEqual(output, EXPECTED[source])

    @slow
    def test_conformance_runner(self) -> None:
        super().test_conformance_runner()


# Only its subclasses are tests.
del Installation

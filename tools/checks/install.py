"""C and C++ programs build against what tools/install installs, after it is moved."""

import re
import shlex
from pathlib import Path

from checks.scratch import EXPECTED, SOURCES, ScratchTest, run
from driver import workspace
from driver.workspace import ROOT

_LANGUAGES = {"use.c": "C", "use.cc": "CXX"}


class Installation(ScratchTest):
    """The tests for every platform. A subclass describes one."""

    install_flags: list[str] = []
    compilers: dict[str, str]
    link_flags: list[str] = []
    cmake_flags: list[str] = []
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

    def test_pkg_config(self) -> None:
        search = f"PKG_CONFIG_LIBDIR={self.prefix}/lib/pkgconfig"
        for package in self.libraries.values():
            flags = run("env", search, "pkg-config", "--cflags", "--libs", package, cwd=ROOT)
            for source, language in _LANGUAGES.items():
                program = self.scratch / f"{package}_{language}{self.suffix}"
                standard = "-std=c11" if language == "C" else "-std=c++20"
                command = [self.compilers[language], standard, source, *self.link_flags]
                run(*command, *shlex.split(flags), "-o", program, cwd=SOURCES)
                self.assertEqual(self.execute(program), EXPECTED[source])

    def test_cmake(self) -> None:
        for source, language in _LANGUAGES.items():
            build = self.scratch / f"cmake_{language}"
            settings = {
                f"CMAKE_{language}_COMPILER": self.compilers[language],
                "CMAKE_PREFIX_PATH": self.prefix,
                "LANGUAGE": language,
                "LIBRARIES": ";".join(self.libraries),
                "SOURCE": source,
            }
            definitions = [f"-D{name}={value}" for name, value in settings.items()]
            run("cmake", "-S", SOURCES, "-B", build, *definitions, *self.cmake_flags, cwd=ROOT)
            run("cmake", "--build", build, cwd=ROOT)
            for library in self.libraries:
                program = build / f"use_{library}{self.suffix}"
                self.assertEqual(self.execute(program), EXPECTED[source])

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
    compilers = {"C": "gcc", "CXX": "g++"}
    libraries = {"weft": "weft-static", "shared": "weft"}

    def execute(self, *command: str | Path) -> str:
        return run("env", f"LD_LIBRARY_PATH={self.prefix}/lib", *command, cwd=self.scratch)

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
        declared = set(re.findall(r"\w+", headers + extension))
        options = ["--dynamic", "--defined-only", "--demangle", "--format=just-symbols"]
        (library,) = self.prefix.glob("lib/libweft.so.*")
        exports = run("nm", *options, library, cwd=self.prefix).splitlines()
        self.assertIn("sceFiberRun", exports)

        def is_declared(symbol: str) -> bool:
            name = re.split(r"[(<\[]", symbol)[0].rpartition(" for ")[2]
            return declared.issuperset(re.findall(r"\w+", name))

        self.assertEqual([symbol for symbol in exports if not is_declared(symbol)], [])


class Win64Test(Installation):
    # Optimizing Abseil for a second platform would cost a minute, and show nothing new.
    install_flags = ["--config=win64", "--checked"]
    binutils_prefix = "x86_64-w64-mingw32-"
    compilers = {"C": f"{binutils_prefix}gcc-posix", "CXX": f"{binutils_prefix}g++-posix"}
    # Wine is not told where MinGW's own libraries are.
    link_flags = ["-static"]
    cmake_flags = ["-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_EXE_LINKER_FLAGS=-static"]
    libraries = {"weft": "weft"}
    suffix = ".exe"

    def execute(self, *command: str | Path) -> str:
        return run(ROOT / "platforms/win64/wine.sh", *command, cwd=self.scratch)


# Only its subclasses are tests.
del Installation

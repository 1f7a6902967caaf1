"""Conan and vcpkg build Weft from the checkout, offline, and a program uses the result."""

import json
import os
import re
import shlex
from pathlib import Path

from checks.scratch import EXPECTED, SOURCES, ScratchTest, cmake_build, cmake_configure, run
from driver import workspace
from driver.workspace import ROOT

_PORTS = ROOT / "packaging/vcpkg"


class PackagesTest(ScratchTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        workspace.install_debian(["cmake", "make", "patchelf", "pkg-config", "zip"])

    def assert_cmake_project_runs(self, build: Path, **variables: str | Path) -> None:
        project = {"LANGUAGE": "CXX", "LIBRARIES": "weft::weft", "SOURCE": "tasks.cc"}
        cmake_configure(SOURCES, build, CMAKE_BUILD_TYPE="Release", **project, **variables)
        cmake_build(build)
        self.assertEqual(run(build / "use_weft", cwd=ROOT), EXPECTED["tasks.cc"])

    def test_conan(self) -> None:
        program = workspace.install_conda("conan=2.26.2") / "conan"
        conan = ["env", f"CONAN_HOME={self.scratch}/conan", str(program)]
        run(*conan, "profile", "detect", cwd=ROOT)
        for shared in (False, True):
            folder = self.scratch / f"conan_{shared}"
            options = ["--no-remote", "-s", "compiler.cppstd=20", "-o", f"weft/*:shared={shared}"]
            run(*conan, "create", ".", *options, cwd=ROOT)
            options += ["-g", "CMakeToolchain", "-g", "CMakeDeps", "-g", "PkgConfigDeps"]
            run(*conan, "install", "--requires=weft/[*]", *options, "-of", folder, cwd=self.scratch)
            toolchain = folder / "conan_toolchain.cmake"
            self.assert_cmake_project_runs(folder / "build", CMAKE_TOOLCHAIN_FILE=toolchain)

            flags = run("pkg-config", "--cflags", "--libs", "./weft.pc", cwd=folder)
            self.assertIn("-fstack-clash-protection", flags)
            run("gcc", SOURCES / "use.c", *shlex.split(flags), cwd=folder)
            printed = run("sh", "-c", ". ./conanrun.sh && ./a.out", cwd=folder)
            self.assertEqual(printed, EXPECTED["use.c"])

    def test_vcpkg(self) -> None:
        tools = workspace.install_conda("vcpkg=2023.04.15")
        vcpkg = ["env", f"PATH={os.environ['PATH']}:{tools}", "VCPKG_FORCE_SYSTEM_BINARIES=1"]
        vcpkg += [str(tools / "vcpkg"), f"--vcpkg-root={tools.parent}/share/vcpkg"]
        vcpkg += ["--disable-metrics", f"--downloads-root={self.scratch}/downloads"]
        vcpkg += [f"--x-{name}-root={self.scratch}/{name}" for name in ("buildtrees", "packages")]
        vcpkg += [f"--x-install-root={self.scratch}/installed", f"--overlay-ports={_PORTS}"]
        for triplet in ("x64-linux", "x64-linux-dynamic"):
            options = ["--no-downloads", "--binarysource=clear", "--enforce-port-checks"]
            run(*vcpkg, "install", f"weft:{triplet}", *options, cwd=self.scratch)
            prefix = self.scratch / "installed" / triplet
            self.assert_cmake_project_runs(self.scratch / triplet, CMAKE_PREFIX_PATH=prefix)

    def test_vcpkg_port_has_the_current_version(self) -> None:
        version = re.findall(r'version = "(.+)"', (ROOT / "MODULE.bazel").read_text())[0]
        self.assertEqual(json.loads((_PORTS / "weft/vcpkg.json").read_text())["version"], version)

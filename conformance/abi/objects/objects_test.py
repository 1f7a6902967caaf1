#!/usr/bin/env python3
"""The back ends as object files: their notes, other compilers and flags, and Mach-O."""

import itertools
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

_USER = "conformance/abi/objects/user.cc"
_COMMON = ["-std=c++20", "-O2", "-fPIC", "-Wall", "-Wextra", "-Werror"]
# The back ends need no C library, so libc++'s headers serve for any target.
_ANY_TARGET = ["-ffreestanding", "-nostdlibinc", "-U__linux__", "-D_LIBCPP_HAS_NO_THREADS"]
_ANY_TARGET += ["-isystem", "/usr/lib/llvm-19/include/c++/v1"]
_TARGETS = {
    "aarch64": "aarch64-linux-gnu",
    "armv7": "armv7-linux-gnueabihf",
    "riscv": "riscv64-linux-gnu",
    "x86_64": "x86_64-linux-gnu",
}
_X86_COMPILERS = [["g++"], ["clang++-19"]]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def clang(target: str) -> list[str]:
    return ["clang++-19", f"--target={target}", "-Wno-unused-command-line-argument", *_ANY_TARGET]


def features(file: Path) -> set[str]:
    found = re.search(r"(?:x86|AArch64) feature: (.*)", run("readelf", "--notes", "--wide", file))
    # Before 2.44, binutils has no name for the bit.
    return set(found[1].replace("<unknown: 4>", "GCS").split(", ")) if found else set()


class ObjectsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def build(self, compiler: list[str], cpu: str, source: str, *flags: str) -> Path:
        output = self.scratch / f"{cpu}_{Path(source).name}.o"
        run(*compiler, *_COMMON, *flags, "-I.", "-Iinclude", "-c", source, "-o", output)
        return output

    def link(self, *objects: Path) -> Path:
        output = self.scratch / "linked.so"
        run("ld.lld-19", "-shared", *objects, "-o", output)
        return output

    def test_x86_keeps_ibt_and_clears_shstk(self) -> None:
        for compiler in _X86_COMPILERS:
            user = self.build(compiler, "x86_64", _USER, "-fcf-protection")
            self.assertEqual(features(self.link(user)), {"IBT", "SHSTK"})
            for source in ["arch/x86_64/switch.S", "arch/x86_64/nonshared.S"]:
                ours = self.build(compiler, "x86_64", source, "-fcf-protection")
                self.assertEqual(features(self.link(user, ours)), {"IBT"})

    def test_x86_has_a_landing_pad_at_each_entry_and_resume_address(self) -> None:
        for compiler in _X86_COMPILERS:
            for source in [_USER, "arch/x86_64/switch.S"]:
                file = self.build(compiler, "x86_64", source, "-fcf-protection")
                code = run("objdump", "--disassemble", "--no-show-raw-insn", file)
                entries = re.findall(r"^0+(\w+) <weft_arch_(?!stack_bottom)", code, re.M)
                # A resume address is taken by lea. One that is pushed is a return address.
                taken = r"lea +0x0*[1-9a-f]\w*\(%rip\),%\w+ +# (\w+) .*\n(?!.*push)"
                resumes = re.findall(taken, code)
                self.assertTrue(resumes)
                for address in entries + resumes:
                    self.assertRegex(code, rf"(?m)^ *{address}:\tendbr64")

    def test_aarch64_claims_pac_only_when_it_signs(self) -> None:
        compiler = clang("aarch64-linux-gnu")
        source = "arch/aarch64/switch.S"
        self.assertEqual(features(self.build(compiler, "aarch64", source)), {"BTI", "GCS"})
        flag = "-mbranch-protection=standard"
        objects = [self.build(compiler, "aarch64", file, flag) for file in [_USER, source]]
        self.assertEqual(features(self.link(*objects)), {"BTI", "PAC", "GCS"})

    def test_no_assembly_asks_for_an_executable_stack(self) -> None:
        for cpu, target in _TARGETS.items():
            sources = list(Path("arch", cpu).glob("*.S"))
            self.assertTrue(sources)
            for source in sources:
                file = self.build(clang(target), cpu, str(source))
                # The flags, which would include X, come before the last three columns.
                pattern = r"\.note\.GNU-stack +PROGBITS( +\w+){4} +0 +0 +1"
                self.assertRegex(run("readelf", "--sections", "--wide", file), pattern)

    def test_no_trampoline_claims_to_be_a_signal_frame(self) -> None:
        for cpu, target in _TARGETS.items():
            file = self.build(clang(target), cpu, f"arch/{cpu}/switch.S")
            rows = run("readelf", "--debug-dump=frames", file)
            augmentations = re.findall(r'Augmentation: +"(.*)"', rows)
            self.assertTrue(augmentations)
            self.assertNotIn("S", "".join(augmentations))

    def test_clang_saves_tiles_and_their_shapes_around_a_switch(self) -> None:
        for level in ["-O1", "-O2", "-Os"]:
            file = self.build(["clang++-19"], "x86_64", "conformance/abi/objects/tiles.cc", level)
            code = run("objdump", "--disassemble=WithTiles", file)
            self.assertRegex(code, r"(?s)tilestored.*ud2.*ldtilecfg.*tileloadd.*tilestored")
            self.assertNotIn("call", run("objdump", "--disassemble=WithoutTiles", file))

    def test_a_second_stack_is_refused(self) -> None:
        for target, name in [("x86_64", "safe-stack"), ("aarch64", "shadow-call-stack")]:
            command = [*clang(_TARGETS[target]), "-Iinclude", f"-fsanitize={name}"]
            command += ["-ffixed-x18"] if target == "aarch64" else []
            command += ["-fsyntax-only", "-xc", "include/weft/weft.h"]
            result = subprocess.run(command, capture_output=True, text=True)
            self.assertRegex(result.stderr, f"Weft does not switch .*{name}")

    def test_the_inline_switch_builds_without_unwind_tables(self) -> None:
        for compiler in _X86_COMPILERS:
            for flag in ["-fexceptions", "-fno-exceptions", "-g"]:
                file = self.build(
                    compiler, "x86_64", _USER, "-fno-asynchronous-unwind-tables", flag
                )
                self.assertIn("stmxcsr", run("objdump", "--disassemble", file))

    def test_each_compiler_resumes_the_frames_of_the_other(self) -> None:
        # pair.cc holds one side's switches, and the tests hold the other's.
        library = ["arch/x86_64/switch.S", "arch/x86/cpu.cc"]
        names = ["harness.cc", "hosted.cc", "pair.cc", "x86_64/probe.cc", "x86_64/probe.S"]
        library += [f"conformance/abi/{name}" for name in names]
        for ours, theirs in itertools.permutations(_X86_COMPILERS):
            objects = [self.build(ours, "x86_64", source) for source in library]
            objects.append(self.build(theirs, "x86_64", "conformance/abi/registers_test.cc"))
            run("g++", *objects, "-o", self.scratch / "mixed")
            result = subprocess.run(self.scratch / "mixed", capture_output=True, text=True)
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_mach_o_forms_compile_and_link(self) -> None:
        for cpu, name in {"aarch64": "arm64", "x86_64": "x86_64"}.items():
            sources = [_USER, f"arch/{cpu}/switch.S"]
            sources += ["arch/x86/cpu.cc"] if cpu == "x86_64" else []
            objects = [self.build(clang(f"{name}-apple-macos12"), cpu, file) for file in sources]
            # There is no system library to link with, so its few symbols stay undefined.
            system = ["__tlv_bootstrap", "___cpu_model", "___cpu_indicator_init"]
            system += ["___gxx_personality_v0", "___cxa_begin_catch", "__ZSt9terminatev"]
            system += ["dyld_stub_binder"]
            options = ["-arch", name, "-platform_version", "macos", "12", "12", "-dylib"]
            options += ["-dead_strip", "-fatal_warnings"]
            options += [word for symbol in system for word in ("-U", symbol)]
            library = self.scratch / f"{name}.dylib"
            run("ld64.lld-19", *options, *objects, "-o", library)
            self.assertIn(b"_weft_arch_start_linked\0", library.read_bytes())


if __name__ == "__main__":
    unittest.main()

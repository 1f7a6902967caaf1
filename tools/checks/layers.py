"""The layers of docs/architecture.md are what Bazel enforces, and only arch/ knows a CPU."""

import re
import unittest

from driver import workspace
from driver.workspace import BAZEL, ROOT

# From the bottom up. Layers of one level stand side by side, and do not use each other.
LEVELS = [
    ["arch"],
    ["runtime/base"],
    ["runtime/stack", "runtime/backtrace"],
    ["runtime/context"],
    ["runtime/fiber", "runtime/guest"],
    ["runtime/inspect"],
    ["runtime/wait"],
    ["runtime/sched", "runtime/lock_check"],
    ["runtime/sync"],
    ["runtime/io"],
    ["runtime/adapters", "runtime/await", "runtime/c"],
]
LAYERS = [layer for level in LEVELS for layer in level]

# The last stands in for a C library.
MAY_KNOW_A_CPU = ("arch/", "include/weft/arch/", "conformance/abi/", "platforms/clang-cl/sdk/")
CPU_CONDITION = re.compile(
    r"^ *# *(?:el)?if(?:.*\\\n)*.*"
    r"\b(?:_M_|__(?:aarch64|amd64|arm|avx|i386|powerpc|ppc|riscv|sse|wasm|x86))",
    re.IGNORECASE | re.MULTILINE,
)
# An empty statement only restrains the optimizer, and a label after a declaration names a symbol.
INSTRUCTIONS = re.compile(r'(?<![\w)] )\b(?:__)?asm(?:__)?\s*(?:\w+\s*)*\(\s*R?"[^"]')

# What cl cannot compile, and the macros that <windows.h> would put in a public header's way.
GNU_EXTENSION = re.compile(
    r"\b(?:__attribute__|__builtin_\w+|__atomic_\w+|__sync_\w+|(?:__)?asm(?:__)?|__int128|__typeof__)\b"
    r"|\b(?:gnu|clang)::|\[\[no_unique_address|# *pragma +(?:GCC|clang)"
    r"|<(?:cxxabi|pthread|unistd|unwind)\.h>"
)
MIN_OR_MAX = re.compile(r"\b(?:min|max)\(")
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# The back ends, and the files of other systems and of tests.
NOT_FOR_CL = re.compile(
    r"^include/weft/arch/|^runtime/io/"
    r"|_(?:elf|itanium|linux|mingw|posix|wasm)|test|plugin|false_markers"
)


def query(expression: str) -> list[str]:
    quiet = ["--noshow_progress", "--ui_event_filters=-info"]
    return workspace.output(BAZEL, "query", *quiet, expression).split()


def libraries(layers: list[str]) -> str:
    return f"kind(cc_library, set({' '.join(f'//{layer}/...' for layer in layers)}))"


class LayersTest(unittest.TestCase):
    def test_every_folder_of_the_runtime_is_a_layer(self) -> None:
        folders = {f"runtime/{path.parent.name}" for path in ROOT.glob("runtime/*/BUILD.bazel")}
        self.assertEqual(folders, set(LAYERS) - {"arch"})

    def test_no_layer_can_see_one_above_or_beside_it(self) -> None:
        for height, level in enumerate(LEVELS):
            for layer in level:
                others = [other for up in LEVELS[height:] for other in up if other != layer]
                # One at a time, since `visible` finds only what all of its viewers see.
                packages = [path.parent for path in ROOT.glob(f"{layer}/**/BUILD.bazel")]
                seen = [
                    f"visible(//{package.relative_to(ROOT)}:BUILD.bazel, {libraries(others)})"
                    for package in packages
                ]
                with self.subTest(layer):
                    self.assertEqual(query(" + ".join(seen)), [])

    def test_no_library_goes_round_by_a_public_target(self) -> None:
        product = f"attr(testonly, 0, {libraries(LAYERS)})"
        self.assertEqual(query(f"deps({product}, 1) ^ //:all"), [])

    def test_arch_has_no_abseil(self) -> None:
        self.assertEqual(query(f"filter(abseil, deps({libraries(['arch'])}, 1))"), [])

    def test_only_arch_and_the_register_tests_know_a_cpu(self) -> None:
        for file in workspace.checkout_files():
            if not str(file).startswith(MAY_KNOW_A_CPU):
                self.assertNotIn(file.suffix, (".S", ".s", ".asm"), file)
                if file.suffix in (".c", ".cc", ".h"):
                    text = (ROOT / file).read_text()
                    self.assertEqual(CPU_CONDITION.findall(text), [], file)
                    self.assertEqual(INSTRUCTIONS.findall(text), [], file)

    def test_what_cl_compiles_has_gnu_extensions_only_through_attributes_h(self) -> None:
        for file in workspace.checkout_files():
            if file.parts[0] in ("include", "runtime") and file.suffix in (".cc", ".h"):
                code = COMMENT.sub("", (ROOT / file).read_text())
                with self.subTest(str(file)):
                    if not NOT_FOR_CL.search(str(file)):
                        self.assertEqual(GNU_EXTENSION.findall(code), [])
                    if file.parts[0] == "include":
                        self.assertEqual(MIN_OR_MAX.findall(code), [], "write (std::min)(a, b)")

"""The program of docs/webassembly.md, built outside the checkout as that page says."""

import os
import re

from checks.scratch import ScratchTest, commit_working_tree, run
from driver import workspace
from driver.workspace import ROOT

SQUARES = "1\n4\n9\n16"


def block(language: str) -> str:
    page = (ROOT / "docs/webassembly.md").read_text()
    (text,) = re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    return str(text)


class WebAssemblyTest(ScratchTest):
    def follow(self, name: str, commands: str) -> str:
        """Returns what the last of the shell commands printed."""
        workspace.install_debian(["cmake", "make"])
        project = self.scratch / name
        commit_working_tree(project / "weft")
        (project / "main.cc").write_text(block("cpp"))
        (project / "CMakeLists.txt").write_text(block("cmake"))
        tools = [workspace.install_conda_repository(tool) for tool in ("node", "emscripten")]
        environment = [
            f"PATH={os.pathsep.join(map(str, [*tools, os.environ['PATH']]))}",
            f"CMAKE_BUILD_PARALLEL_LEVEL={os.cpu_count()}",
        ]
        outputs = [
            run("env", *environment, "sh", "-c", command, cwd=project)
            for command in commands.splitlines()
        ]
        return outputs[-1]

    def test_stack_switching(self) -> None:
        self.assertEqual(self.follow("wasmfx", block("sh")), SQUARES)

    def test_asyncify(self) -> None:
        commands = re.sub(" -DWEFT_WASMFX=ON| --experimental-wasm-wasmfx", "", block("sh"))
        self.assertEqual(self.follow("asyncify", commands), SQUARES)

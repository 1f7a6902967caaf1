"""A Bazel workspace outside the checkout depends on Weft in each supported way."""

import json
import re
import shutil
from pathlib import Path

from checks.scratch import (
    EXPECTED,
    OVERFLOW_REPORT,
    SOURCES,
    ScratchTest,
    commit_working_tree,
    run,
    slow,
)
from driver import workspace
from driver.workspace import BAZEL, ROOT

_BAZELRC = """\
build --cxxopt=-std=c++20 --copt=-fstack-clash-protection --incompatible_strict_action_env
common:workspace --noenable_bzlmod --enable_workspace
"""
_OWN_DEPENDENCIES = """\
bazel_dep(name = "platforms", version = "0.0.10")
bazel_dep(name = "rules_cc", version = "0.1.1")
"""


class ConsumerTest(ScratchTest):
    consumer: Path
    by_archive: str
    by_git: str

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        workspace.install_debian(workspace.configurations()["aarch64"].debian)
        repository = cls.scratch / "weft"
        commit = commit_working_tree(repository)
        cls.by_archive = run("tools/release", cls.scratch, cwd=repository)
        cls.by_git = (
            f"{cls.by_archive.splitlines()[0]}\ngit_override(module_name = 'weft', "
            f"remote = '{repository.as_uri()}', commit = '{commit}')"
        )
        cls.consumer = Path(shutil.copytree(SOURCES, cls.scratch / "consumer"))
        (cls.consumer / "consumer.BUILD").rename(cls.consumer / "BUILD.bazel")
        (cls.consumer / ".bazelrc").write_text(_BAZELRC)
        shutil.copy(ROOT / ".bazelversion", cls.consumer)
        cls.addClassCleanup(run, BAZEL, "clean", "--expunge", cwd=cls.consumer)

    def setUp(self) -> None:
        self.depend(self.by_archive)

    def depend(self, module: str, legacy_workspace: str = "") -> None:
        (self.consumer / "MODULE.bazel").write_text(f"{_OWN_DEPENDENCIES}{module}\n")
        (self.consumer / "WORKSPACE").write_text(legacy_workspace)

    def assert_runs(self, *arguments: str) -> None:
        self.assertEqual(run(BAZEL, "run", *arguments, cwd=self.consumer), EXPECTED["use.cc"])

    def assert_refused(self, message: str, *arguments: str) -> None:
        errors = run(BAZEL, "build", "--nobuild", *arguments, cwd=self.consumer, succeeds=False)
        self.assertRegex(errors, message)

    def test_archive_override(self) -> None:
        self.assert_runs("//:use")

    def test_finer_targets(self) -> None:
        self.assert_runs("//:use_finer_targets")

    def test_frame_larger_than_the_guard_is_reported_by_name(self) -> None:
        report = run(BAZEL, "run", "//:overflow", cwd=self.consumer, succeeds=False)
        self.assertRegex(report, f"(?s){OVERFLOW_REPORT}.*UseLargeFrame")

    def test_git_override(self) -> None:
        self.depend(self.by_git)
        self.assert_runs("//:use")

    @slow
    def test_workspace_mode(self) -> None:
        archive = " ".join(re.findall(r"(?:integrity|strip_prefix|urls) = .*", self.by_archive))
        self.depend(
            "",
            'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
            f'http_archive(name = "weft", {archive})\n'
            'load("@weft//tools/build:deps.bzl", "weft_deps")\n'
            "weft_deps()\n",
        )
        self.assert_runs("--config=workspace", "//:use")

    @slow
    def test_own_cross_toolchain(self) -> None:
        emulator = "--run_under=qemu-aarch64 -L /usr/aarch64-linux-gnu"
        self.assert_runs("--platforms=:arm_server", "--extra_toolchains=//:cross", emulator, ":use")

    def test_platform_without_back_end(self) -> None:
        flags = ["--platforms=//:bare_mainframe", "--extra_toolchains=//:cross"]
        self.assert_refused("Weft has no context switch for this platform", *flags, "@weft")

    def test_toolchains_do_not_leak(self) -> None:
        message = "No matching toolchains|Unable to find a CC toolchain"
        self.assert_refused(message, "--platforms=//:arm_server", "@weft")

    def test_development_dependencies_do_not_leak(self) -> None:
        def visible_from(repository: str) -> dict[str, str]:
            mapping = run(BAZEL, "mod", "dump_repo_mapping", repository, cwd=self.consumer)
            return dict(json.loads(mapping))

        visible = visible_from(visible_from("")["weft"]).keys()
        built_in = {"bazel_tools", "local_config_platform"}
        self.assertEqual(visible - built_in, {"abseil-cpp", "platforms", "rules_cc", "weft"})

"""The checkout, its Bazel, and the packages that it needs."""

import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BAZEL = str(ROOT / "tools/bazel")
CACHE = Path(
    os.environ.get("WEFT_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft"
)
QUIET = ["--noshow_progress", "--ui_event_filters=-info", "--show_result=0"]
# The environment variable that tells the modules of tools/checks to run their slow cases too.
TEST_ALL = "WEFT_TEST_ALL"

CMakeSettings = dict[str, str]


class UsageError(Exception):
    """A fault in the user's input, reported in one line."""


@dataclass(frozen=True)
class Configuration:
    """A folder of platforms/, whose README.md describes the fields."""

    name: str
    debian: list[str]
    targets: list[str]
    all_targets: list[str] | None = None
    only_in_all: bool = False
    cmake: CMakeSettings | None = None


def configurations() -> dict[str, Configuration]:
    """Every configuration by name, the native one first."""
    names = sorted(
        (path.parent.name for path in ROOT.glob("platforms/*/config.toml")),
        key=lambda name: (name != "native", name),
    )
    return {
        name: Configuration(
            name, **tomllib.loads((ROOT / "platforms" / name / "config.toml").read_text())
        )
        for name in names
    }


def output(*command: str | Path, cwd: Path = ROOT) -> str:
    """Runs a command that must succeed, and returns what it printed."""
    return subprocess.run(
        command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def checkout_files() -> list[Path]:
    """The files that Git tracks or would offer to, relative to the root."""
    listing = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [Path(name) for name in listing.split("\0") if (ROOT / name).is_file()]


def install_debian(packages: Iterable[str]) -> None:
    output(ROOT / "tools/setup/debian.sh", *sorted(set(packages)))


def install_conda(*packages: str) -> Path:
    """Returns the folder that holds the packages' programs."""
    return Path(output(ROOT / "tools/setup/conda.sh", *packages)) / "bin"


def install_conda_repository(name: str) -> Path:
    """The same for the packages of a conda_repository in MODULE.bazel."""
    return install_conda(*repository_packages(name))


def repository_packages(name: str) -> list[str]:
    module = (ROOT / "MODULE.bazel").read_text()
    (packages,) = re.findall(rf'name = "{name}",[^)]*packages = (\[.*?\])', module, re.DOTALL)
    return re.findall(r'"(.+?)"', packages)


def build(flags: list[str], targets: list[str]) -> list[Path]:
    """Builds targets, and returns their files."""
    output(BAZEL, "build", *QUIET, *flags, *targets)
    files = output(BAZEL, "cquery", *QUIET, *flags, "--output=files", " + ".join(targets))
    return [(ROOT / file).absolute() for file in files.splitlines()]


def external_file(label: str) -> Path:
    """A source file of one of Bazel's repositories, which is fetched if need be."""
    return Path(
        output(BAZEL, "query", "--noshow_progress", "--output=location", label).partition(":")[0]
    )


def run_main(main: Callable[[], int]) -> None:
    """Exits with main's status. Expected failures take one line."""
    program = Path(sys.argv[0]).name
    try:
        sys.exit(main())
    except (UsageError, OSError) as error:
        sys.exit(f"{program}: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"{program}: {Path(error.cmd[0]).name} failed with status {error.returncode}")
    except KeyboardInterrupt:
        sys.exit(130)

"""Writes cmake/libraries.cmake from the BUILD files, so that sources and flags are listed once."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from driver import workspace
from driver.workspace import BAZEL, ROOT, UsageError

FILE = Path("cmake/libraries.cmake")
ADVICE = f"{FILE} does not match the BUILD files; run: tools/lint --fix {FILE}"

_WHOLE = "//:weft"
_LOCK_CHECK = "//:lock_check"
_NONSHARED = "//tools/package:nonshared"
_SHARED = "//tools/package:shared"
_SHARED_OBJECTS = "//tools/package:objects"
_DEFAULT = "//conditions:default"
_PLATFORM = Path("cmake/platform.cmake")
_CPU_PROBE = Path("arch/cpu_probe.cc")
_PREAMBLE = f"""\
# Generated from the BUILD files by `tools/lint --fix {FILE}`. Do not edit.
# weft_LIBRARY_ATTRIBUTE holds an attribute of one Bazel library.
"""

# A rule or an attribute, as `bazel query` describes it.
Node = dict[str, Any]
Converter = Callable[[list[str]], list[str]]


def _name(label: str) -> str:
    """runtime_base for //runtime/base:base, and abseil_cpp for anything of @abseil-cpp."""
    repository, _, rest = label.partition("//")
    package, _, target = rest.partition(":")
    words = repository or (package if Path(package).name == target else f"{package}/{target}")
    return re.sub(r"\W", "_", words).strip("_")


def _paths(labels: list[str], pattern: str) -> list[str]:
    paths = (label.removeprefix("//").replace(":", "/") for label in labels)
    return [path for path in paths if re.search(pattern, path)]


def _choices(rule: Node, attribute: str) -> list[tuple[dict[str, list[str]], str]]:
    """Each select() that adds to an attribute, with its error. A plain list is a default."""

    def values(node: Node) -> list[str]:
        return [node["stringValue"]] if "stringValue" in node else node.get("stringListValue", [])

    node: Node = next((a for a in rule["attribute"] if a["name"] == attribute), {})
    if "selectorList" not in node:
        return [({_DEFAULT: values(node)}, "")]
    return [
        ({entry["label"]: values(entry) for entry in select["entries"]}, select["noMatchError"])
        for select in node["selectorList"]["elements"]
    ]


def _every(rule: Node, attribute: str) -> list[str]:
    """An attribute's values on any platform."""
    return [v for cases, _ in _choices(rule, attribute) for vs in cases.values() for v in vs]


def _append(variable: str, values: list[str], indent: str = "") -> list[str]:
    if not values:
        return []
    words = [value if re.fullmatch(r"[-\w+=,./]+", value) else f'"{value}"' for value in values]
    separator = " " if len(words) == 1 else f"\n{indent}  "
    return [f"{indent}list(APPEND {variable}{separator}{separator.join(words)})"]


class _Writer:
    def __init__(self) -> None:
        roots = f"{_WHOLE} + {_LOCK_CHECK} + {_NONSHARED} + {_SHARED} + kind(alias, //:all)"
        options = ["--noimplicit_deps", "--noproto:flatten_selects", "--noproto:default_values"]
        options += ["--noshow_progress", "--output=streamed_jsonproto"]
        lines = workspace.output(BAZEL, "query", *options, f"kind(rule, deps({roots}))")
        rules = [json.loads(line)["rule"] for line in lines.splitlines()]
        self.rules: dict[str, Node] = {rule["name"]: rule for rule in rules}
        self.parts = sorted(
            label
            for label, rule in self.rules.items()
            if label.startswith("//:") and rule["ruleClass"] == "alias"
        )
        self.libraries = [_WHOLE, _LOCK_CHECK, _NONSHARED, *self.parts]
        for label in self.libraries:
            below = _every(self.rules[label], "deps") + _every(self.rules[label], "actual")
            self.libraries += {d for d in below if d.startswith("//")} - set(self.libraries)
        # Every library of Weft's starts with the flags of this one, which has none of its own.
        self.common = _every(self.rules["//arch:contract"], "copts")

    def terms(self, label: str) -> list[str]:
        """The CMake conditions that together stand for a key of select()."""
        if label in self.rules and (values := _every(self.rules[label], "constraint_values")):
            # A --define is a CMake variable of the same name.
            attributes = self.rules[label]["attribute"]
            defines = [d["key"] for a in attributes for d in a.get("stringDictValue", [])]
            return [term for value in values for term in self.terms(value)] + defines
        setting, _, value = label.rpartition("/")[2].partition(":")
        needed = {"cpu": f"weft_cpu={value}", "os": "weft_os"}.get(setting, f"weft_{value}")
        file = _CPU_PROBE if setting == "cpu" else _PLATFORM
        if needed not in (ROOT / file).read_text():
            raise UsageError(f"a library selects on {label}, so {file} must set {needed}")
        return [f'weft_{setting} STREQUAL "{value}"' if setting in ("cpu", "os") else needed]

    def attribute(self, label: str, attribute: str, name: str, convert: Converter) -> list[str]:
        variable = f"weft_{_name(label)}_{name}"
        lines = []
        for cases, error in _choices(self.rules[label], attribute):
            converted = {key: convert(values) for key, values in cases.items()}
            if not any(converted.values()):
                continue
            default = converted.pop(_DEFAULT, None)
            if not converted:
                lines += _append(variable, default or [])
                continue
            # Where several keys match, Bazel takes the most specific.
            for index, key in enumerate(sorted(converted, key=lambda k: -len(self.terms(k)))):
                lines.append(f"{'elseif' if index else 'if'}({' AND '.join(self.terms(key))})")
                lines += _append(variable, converted[key], "  ")
            if default is None:
                error = error or f"{label} cannot be built for this platform."
                lines += ["else()", f'  set(weft_{_name(label)}_error "{error}")']
            elif default:
                lines += ["else()", *_append(variable, default, "  ")]
            lines.append("endif()")
        return lines

    def library(self, label: str) -> list[str]:
        def names(labels: list[str]) -> list[str]:
            return sorted(set(map(_name, labels)))

        attributes: list[tuple[str, str, Converter]] = [
            ("srcs", "srcs", lambda labels: _paths(labels, r"\.(cc|S)$")),
            ("hdrs", "hdrs", lambda labels: _paths(labels, "^include/")),
            ("copts", "copts", lambda flags: [f for f in flags if f not in self.common]),
            ("defines", "defines", list),
            ("local_defines", "local_defines", list),
            ("linkopts", "linkopts", list),
            ("deps", "deps", names),
            ("actual", "deps", names),
        ]
        lines = [line for each in attributes for line in self.attribute(label, *each)]
        if label in self.parts:
            header = "weft" if label == "//:c" else _name(label)
            lines += _append("weft_parts", [_name(label)])
            lines.append(f"set(weft_{_name(label)}_header include/weft/{header}.h)")
        return ["", f"# {label}", *lines] if lines else []

    def text(self) -> str:
        # CMake has its own ways to choose the standard and the soname, and warnings are the user's.
        copts = [flag for flag in self.common if not flag.startswith(("-std=", "-W"))]
        (binary,) = _every(self.rules[_SHARED], "actual")
        linkopts = [
            re.sub(r"\$\(location (.*)\)", r"${PROJECT_SOURCE_DIR}/tools/package/\1", flag)
            for flag in _every(self.rules[binary], "linkopts")
            if "-soname" not in flag
        ]
        defines = _every(self.rules[_SHARED_OBJECTS], "local_defines")
        lines = [_PREAMBLE, *_append("weft_common_copts", copts)]
        lines += _append("weft_shared_local_defines", defines)
        lines += _append("weft_shared_linkopts", linkopts)
        lines += [line for label in sorted(self.libraries) for line in self.library(label)]
        return "\n".join(lines) + "\n"


def is_current() -> bool:
    return (ROOT / FILE).read_text() == _Writer().text()


def write() -> None:
    (ROOT / FILE).write_text(_Writer().text())

"""Reads from a test program's log which of its cases passed, and which it skipped."""

import re

# Each format gives a case's name, and the group `skipped` if it did not run in full.
_FORMATS = [
    # GoogleTest.
    r"^\[ +(?:OK|(?P<skipped>SKIPPED)) \] (?P<name>\S+).* \(\d+ ms\)$",
    # conformance/debugging/scenarios_test.py.
    r"^(?P<name>\w+) (?:passed$|(?P<skipped>skipped: ))",
    # conformance/abi/harness.cc, which prints each name alone and ends with "passed".
    r"^(?P<name>[A-Z]\w+)$(?P<skipped>\n  skipped: )?(?=(?s:.*)^passed$)",
]


def outcomes(log: str) -> dict[str, bool]:
    """Whether each case of a program that succeeded was skipped. Empty if it names none."""
    for pattern in _FORMATS:
        skipped: dict[str, bool] = {}
        for match in re.finditer(pattern, log.replace("\r\n", "\n"), re.MULTILINE):
            skipped[match["name"]] = skipped.get(match["name"], False) or bool(match["skipped"])
        if skipped:
            return skipped
    return {}

"""The `weft` commands."""

import json
import os
import re

import gdb
import gdb.unwinder

from weft_gdb.core_file import complete_core
from weft_gdb.fibers import Fiber, all_fibers
from weft_gdb.memory import word_size
from weft_gdb.unwinding import DETOUR, backtrace, frames, visiting


def choose(word: str) -> list[Fiber]:
    fibers = all_fibers()
    if word == "all":
        return fibers
    if named := [fiber for fiber in fibers if fiber.name == word]:
        return named
    if word.isdecimal() and 1 <= int(word) <= len(fibers):
        return [fibers[int(word) - 1]]
    if re.fullmatch("0x[0-9a-fA-F]+", word):
        return [Fiber(f"context at {word}", "", range(0), frame=int(word, 16))]
    raise gdb.GdbError(f"No fiber has the name or number {json.dumps(word)}; see `weft fibers`.")


class Prefix(gdb.Command):
    """Inspect Weft's fibers."""


class ListCommand(gdb.Command):
    """List fibers and guest fibers with their numbers, names and states."""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        fibers = all_fibers()
        for index, fiber in enumerate(fibers, 1):
            gdb.write(f"{index:<4}{fiber.heading}\n")
        if not fibers:
            gdb.write("No fibers.\n")


class BacktraceCommand(gdb.Command):
    """Print the backtrace of a fiber: weft backtrace [FIBER [OPTION]...]

    FIBER is a name, a number, `all`, or the stack_pointer() of a Context in hex.
    The options are those of `backtrace`, such as `full`.
    """

    def invoke(self, argument: str, _from_tty: bool) -> None:
        word, *options = gdb.string_to_argv(argument) or ["all"]
        for fiber in choose(word):
            gdb.write(f"{fiber.heading}\n")
            if fiber.is_started:
                gdb.write(backtrace(fiber, options))


class FrameCommand(gdb.Command):
    """Run a command in one frame of a fiber: weft frame FIBER LEVEL COMMAND

    The command may look, as `print` and `info locals` do, but must not resume.
    """

    def invoke(self, argument: str, _from_tty: bool) -> None:
        parts = re.fullmatch(r'("[^"]*"|\S+) +(\d+) +(.+)', argument)
        if not parts:
            raise gdb.GdbError("Usage: weft frame FIBER LEVEL COMMAND")
        for fiber in choose(parts[1].strip('"')):
            with visiting(fiber) as levels:
                if not fiber.is_started or int(parts[2]) >= len(levels):
                    raise gdb.GdbError(f"The {fiber.heading} has no frame {parts[2]}.")
                next(f for f in frames() if f.level() == levels[int(parts[2])]).select()
                gdb.execute(parts[3])


class CoreCommand(gdb.Command):
    """Save a core file with every fiber's stack in it: weft gcore FILE

    Plain `gcore` drops the rest of a mapping at the first guard marker in it.
    """

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if not argument or word_size() != 8:
            raise gdb.GdbError("Usage, in a 64-bit process: weft gcore FILE")
        path = os.path.expanduser(argument)
        gdb.execute(f"generate-core-file {path}")
        complete_core(path)


def install() -> None:
    gdb.unwinder.register_unwinder(None, DETOUR, replace=True)
    Prefix("weft", gdb.COMMAND_STACK, prefix=True)
    ListCommand("weft fibers", gdb.COMMAND_STACK)
    BacktraceCommand("weft backtrace", gdb.COMMAND_STACK)
    FrameCommand("weft frame", gdb.COMMAND_STACK)
    CoreCommand("weft gcore", gdb.COMMAND_FILES)

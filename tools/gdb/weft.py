"""Shows Weft's fibers in gdb, in a live process or a core file: `source weft.py`.

It calls nothing in the program and changes nothing there. The offsets come from
the weft_debug_* tables in the library, so Weft needs no debug information.
"""

import contextlib
import dataclasses
import json
import mmap
import os
import re
import struct
from collections.abc import Iterator
from typing import Any

import gdb
import gdb.unwinder


@dataclasses.dataclass(frozen=True)
class FrameLayout:
    """A suspended frame in bytes, as arch/<cpu>/frame.h draws it."""

    registers: dict[str, int]
    pc: int
    span: int


FRAME_LAYOUTS = {
    "i386:x86-64": FrameLayout({"rbp": 0, "rbx": 16}, pc=8, span=160),
    "aarch64": FrameLayout({"x29": 0, "x19": 16}, pc=8, span=48),
    "riscv:rv64": FrameLayout({"fp": 0, "s1": 8}, pc=-8, span=32),
}


@dataclasses.dataclass
class Fiber:
    """A fiber or a guest fiber."""

    heading: str
    name: str
    stack: range
    is_started: bool = True
    frame: int = 0
    # The part of the stack that is hibernated, and how far off its copy lies.
    moved: range = range(0)
    shift: int = 0


def word_size() -> int:
    return int(gdb.lookup_type("void").pointer().sizeof)


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def number(address: int, size: int = 0) -> int:
    return int.from_bytes(read(address, size or word_size()), "little")


def c_string(address: int) -> str:
    text = gdb.Value(address).cast(gdb.lookup_type("char").pointer())
    return str(text.string("utf-8", "replace"))


def table(symbol: str) -> dict[str, int]:
    """One of the library's tables; empty if that part is not in the program."""
    try:
        at = int(gdb.parse_and_eval(f"(unsigned long long) &{symbol}"))
    except gdb.error:
        return {}
    entries, word = {}, word_size()
    while name := number(at):
        entries[c_string(name)] = number(at + word) + number(at + 2 * word)
        at += 3 * word
    return entries


def linked(head: int, next_offset: int) -> Iterator[int]:
    node = number(head)
    while node:
        yield node
        node = number(node + next_offset)


def fiber_records(at: dict[str, int]) -> Iterator[int]:
    for slab in linked(at["slabs"], at["slab.next"]):
        for slot in range(number(slab + at["slab.carved"])):
            record = slab + at["slab.size"] + slot * at["stack.size"]
            if number(record + at["stack.tenant"]) == at["fiber_tenant"]:
                yield record


def describe_fiber(record: int, at: dict[str, int]) -> Fiber:
    def field(name: str, size: int = 0) -> int:
        return number(record + at[name], size)

    size = field("fiber.name_size")
    text = record + at["fiber.name"] if size < at["fiber.name_in_place"] else field("fiber.name")
    name = read(text, size).decode(errors="replace") if size else ""
    progress, copy = field("fiber.progress", 1), field("stack.hibernation")
    if progress == at["fiber.done"]:
        state = "done"
    elif copy:
        state = "hibernated"
    elif not field("fiber.frame"):
        state = "running"
    else:
        state = "fresh" if progress == at["fiber.fresh"] else "suspended"
    if reason := field("fiber.waiting_for"):
        state += f", waiting for {c_string(reason)}"
    fiber = Fiber(
        f"fiber {json.dumps(name)} {state}",
        name,
        range(field("stack.limit"), field("stack.top")),
        is_started=progress not in (at["fiber.fresh"], at["fiber.done"]),
    )
    if copy:
        # A count of words in four bytes, four more bytes, and then the words.
        fiber.moved = range(fiber.stack.stop - number(copy, 4) * word_size(), fiber.stack.stop)
        fiber.shift = copy + 8 - fiber.moved.start
    return fiber


def plain_fibers() -> list[Fiber]:
    at = table("weft_debug_stacks") | table("weft_debug_fibers")
    if "fiber_tenant" not in at:
        return []
    fibers = {record: describe_fiber(record, at) for record in fiber_records(at)}
    # A frame is kept by the fiber that was entered or left, not by its owner.
    for record in fibers:
        for frame, owner in [
            ("fiber.frame", "fiber.innermost"),
            ("fiber.hibernation", "fiber.innermost"),
            ("fiber.resumer", "fiber.parent"),
        ]:
            found = number(record + at[frame])
            if found and (fiber := fibers.get(number(record + at[owner]))):
                fiber.frame = found
    return list(fibers.values())


def guest_fibers() -> Iterator[Fiber]:
    at = table("weft_debug_guests")
    if not at:
        return
    states = {at[f"guest.{state}"]: state for state in ("running", "finalized", "exited", "fresh")}
    for shelf in linked(at["shelves"], at["shelf.older"]):
        for slot in range(at["shelf.records"]):
            record = shelf + slot * at["guest.size"]
            frame = number(record + at["guest.frame"])
            state = states.get(frame, "suspended")
            if not number(record + at["guest.address"]) or state == "finalized":
                continue
            name = c_string(record + at["guest.name"])
            context = number(record + at["guest.context"])
            yield Fiber(
                f"guest fiber {json.dumps(name)} {state}",
                name,
                range(context, context + number(record + at["guest.context_size"])),
                is_started=state in ("running", "suspended"),
                frame=frame if state == "suspended" else 0,
            )


def all_fibers() -> list[Fiber]:
    if not gdb.selected_thread():
        raise gdb.GdbError("There is no process and no core file.")
    return plain_fibers() + list(guest_fibers())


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


def register(frame: Any, name: str) -> int | None:
    value = frame.read_register(name)
    return None if value.is_optimized_out else int(value) % 2 ** (8 * word_size())


@dataclasses.dataclass
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


class Detour(gdb.unwinder.Unwinder):
    """Makes a parked fiber the caller of the thread's newest frame.

    Unlike setting registers, that works in a core file. A frame whose registers
    point into a hibernated stack gets a twin, whose registers point to the copy.
    """

    def __init__(self) -> None:
        super().__init__("weft")
        self.fiber: Fiber | None = None
        self.names: list[str] = []
        self.newest: dict[str, int | None] = {}
        self.parked: dict[str, int | None] = {}

    def aim(self, fiber: Fiber) -> None:
        newest = gdb.newest_frame()
        layout = FRAME_LAYOUTS.get(newest.architecture().name())
        if not layout:
            raise gdb.GdbError(
                f"Parked fibers cannot be unwound on {newest.architecture().name()}."
            )
        self.names = ["pc", "sp", *layout.registers]
        self.newest = self.registers(newest)
        frame = fiber.frame + (fiber.shift if fiber.frame in fiber.moved else 0)
        self.parked = {name: number(frame + at) for name, at in layout.registers.items()}
        self.parked |= {"pc": number(frame + layout.pc), "sp": frame + layout.span}
        self.fiber = fiber

    def registers(self, frame: Any) -> dict[str, int | None]:
        return {name: register(frame, name) for name in self.names}

    def caller_of(self, frame: Any) -> dict[str, int | None] | None:
        """The registers of the caller, if `frame` is one that this takes over."""
        if not self.fiber:
            return None
        own, moved = self.registers(frame), self.fiber.moved
        if own == self.newest:
            return self.parked
        shifted = {n: v + self.fiber.shift for n, v in own.items() if v is not None and v in moved}
        return {**own, **shifted} if shifted else None

    def __call__(self, pending: Any) -> Any:
        caller = self.caller_of(pending)
        if not caller:
            return None
        # gdb wants each caller above its callee, and no two frames alike.
        sp = 8 if caller is self.parked else caller["sp"] or 8
        word = gdb.lookup_type("void").pointer()
        info = pending.create_unwind_info(
            FrameId(gdb.Value(sp).cast(word), pending.read_register("pc"))
        )
        for name, value in caller.items():
            if value is not None:
                info.add_saved_register(name, gdb.Value(value).cast(word))
        return info


DETOUR = Detour()


def frames() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


@contextlib.contextmanager
def visiting(fiber: Fiber) -> Iterator[list[int]]:
    """Makes the fiber's frames gdb's for a while, and gives their levels."""
    thread, level = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        if fiber.frame:
            DETOUR.aim(fiber)
            gdb.invalidate_cached_frames()
            yield [frame.level() for frame in frames() if not DETOUR.caller_of(frame)]
            return
        for candidate in gdb.selected_inferior().threads():
            candidate.switch()
            if any((register(frame, "sp") or 0) in fiber.stack for frame in frames()):
                yield [frame.level() for frame in frames()]
                return
        yield []
    finally:
        DETOUR.fiber = None
        thread.switch()
        gdb.invalidate_cached_frames()
        next(frame for frame in frames() if frame.level() == level).select()


def backtrace(fiber: Fiber, options: list[str]) -> str:
    with visiting(fiber) as levels:
        if not levels:
            return "It runs on a stack other than its own; see `thread apply all backtrace`.\n"
        text = gdb.execute(" ".join(["backtrace", *options]), to_string=True) or ""
    entries = re.findall(r"^#(\d+) +(.*\n(?:(?!#\d).*\n)*)", text, re.MULTILINE)
    depths = {level: depth for depth, level in enumerate(levels)}
    return "".join(f"#{depths[int(at)]:<2} {rest}" for at, rest in entries if int(at) in depths)


def readable_parts(address: int, size: int) -> Iterator[tuple[int, bytes]]:
    step = 1 << 20 if size > 1 << 20 else mmap.PAGESIZE
    try:
        if size <= 1 << 20:
            yield address, read(address, size)
            return
    except gdb.MemoryError:
        if size <= step:
            return
    for at in range(address, address + size, step):
        yield from readable_parts(at, min(step, address + size - at))


def complete_core(path: str) -> None:
    """Writes each writable segment of a 64-bit core file again, around its guard pages."""
    load, writable = 1, 2
    with open(path, "r+b") as core:
        table_offset, entry_size, count = struct.unpack("<32xQ14xHH", core.read(58))
        for index in range(count):
            core.seek(table_offset + index * entry_size)
            kind, flags, offset, address, size = struct.unpack("<IIQQ8xQ", core.read(40))
            if kind == load and flags & writable:
                for at, data in readable_parts(address, size):
                    if data.count(0) != len(data):
                        core.seek(offset + at - address)
                        core.write(data)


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


gdb.unwinder.register_unwinder(None, DETOUR, replace=True)
Prefix("weft", gdb.COMMAND_STACK, prefix=True)
ListCommand("weft fibers", gdb.COMMAND_STACK)
BacktraceCommand("weft backtrace", gdb.COMMAND_STACK)
FrameCommand("weft frame", gdb.COMMAND_STACK)
CoreCommand("weft gcore", gdb.COMMAND_FILES)

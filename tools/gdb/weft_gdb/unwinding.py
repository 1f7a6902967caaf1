"""Makes gdb unwind a fiber that no thread is running."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from typing import Any

import gdb
import gdb.unwinder

from weft_gdb.fibers import Fiber
from weft_gdb.memory import number, word_size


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

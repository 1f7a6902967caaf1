"""Finds the program's fibers.

The offsets come from the weft_debug_* tables in the library, so Weft needs no
debug information.
"""

import dataclasses
import json
from collections.abc import Iterator

import gdb

from weft_gdb.memory import c_string, number, read, word_size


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
            if number(record + at["stack.client"]) == at["fiber_client"]:
                yield record


def describe_fiber(record: int, at: dict[str, int]) -> Fiber:
    def field(name: str, size: int = 0) -> int:
        return number(record + at[name], size)

    # The byte after a name in place holds the room that is left; more means it is on the heap.
    text = record + at["fiber.name"]
    size = at["fiber.name_in_place"] - number(text + at["fiber.name_in_place"], 1)
    if size < 0:
        text, size = field("fiber.name"), field("fiber.name_size")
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
    if field("fiber.kind", 1) != at["fiber.from_c"] and (reason := field("fiber.waiting_for")):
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
    if "fiber_client" not in at:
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


def guest_name_and_size(record: int, at: dict[str, int]) -> tuple[str, int]:
    """A guest fiber's name and the size of its context; see runtime/guest/record.h."""

    def details_of(owner: int) -> int:
        return owner + number(owner + at["guest.details"], 2)

    details = details_of(record)
    generation = number(details + at["details.generation"], 4)
    slot = named = details + at["details.slots"] + generation % 2 * at["slot.size"]
    # The pointer is kept divided by a record's alignment of 64, below a version.
    if holder := number(details + at["details.new_name"], 8) * 64 % 2 ** at["pointer_bits"]:
        renamed = details_of(holder) + at["details.slots"]
        if number(renamed + at["slot.argument"], 8) == generation:
            named = renamed
    size = number(slot + at["slot.context_size"], 8) & ~at["slot.flags"]
    return c_string(named + at["slot.name"]), size


def guest_fibers() -> Iterator[Fiber]:
    at = table("weft_debug_guests")
    if not at:
        return
    states = {at[f"guest.{state}"]: state for state in ("running", "finalized", "exited", "fresh")}
    for chunk in linked(at["chunks"], at["chunk.older"]):
        for index in range(number(at["records_per_chunk"])):
            record = chunk + at["chunk.records"] + index * at["guest.size"]
            frame = number(record + at["guest.frame"])
            state = states.get(frame, "suspended")
            if not number(record + at["guest.address"], 8) or state == "finalized":
                continue
            name, size = guest_name_and_size(record, at)
            context = number(record + at["guest.context"], 8)
            yield Fiber(
                f"guest fiber {json.dumps(name)} {state}",
                name,
                range(context, context + size),
                is_started=state in ("running", "suspended"),
                frame=frame if state == "suspended" else 0,
            )


def all_fibers() -> list[Fiber]:
    if not gdb.selected_thread():
        raise gdb.GdbError("There is no process and no core file.")
    return plain_fibers() + list(guest_fibers())

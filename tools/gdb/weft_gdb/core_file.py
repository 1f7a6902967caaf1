"""Mends a core file from which gdb has dropped memory."""

import mmap
import struct
from collections.abc import Iterator

import gdb

from weft_gdb.memory import read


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

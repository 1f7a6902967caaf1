"""Reads the memory of the process or core file."""

import gdb


def word_size() -> int:
    return int(gdb.lookup_type("void").pointer().sizeof)


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def number(address: int, size: int = 0) -> int:
    return int.from_bytes(read(address, size or word_size()), "little")


def c_string(address: int) -> str:
    text = gdb.Value(address).cast(gdb.lookup_type("char").pointer())
    return str(text.string("utf-8", "replace"))

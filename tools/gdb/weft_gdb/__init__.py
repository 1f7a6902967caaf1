"""The parts of the gdb extension, which weft.py loads."""

"""Shows Weft's fibers in gdb, in a live process or a core file: `source weft.py`.

It calls nothing in the program and changes nothing there.
"""

import os
import sys

# gdb does not put a sourced file's folder on the path.
sys.path.append(os.path.dirname(os.path.realpath(__file__)))

from weft_gdb import commands

commands.install()

#!/usr/bin/env python3
"""Prints the instructions in one switch of ping_pong, its loop included, by running it in QEMU.

instructions.py PROGRAM CPU PLAYER
"""

import os
import subprocess
import sys

_FEW, _MANY = 1000, 2000


def count(program: str, cpu: str, player: str, rounds: int) -> int:
    # QEMU logs each block that it runs, and these make a block one instruction.
    environment = os.environ | {"QEMU_ONE_INSN_PER_TB": "1", "QEMU_SINGLESTEP": "1"}
    command = [f"qemu-{cpu}", "-d", "exec,nochain", program, player, str(rounds)]
    log = subprocess.run(command, env=environment, check=True, capture_output=True).stderr
    return log.count(b"Trace ")


def main(program: str, cpu: str, player: str) -> None:
    few, many = (count(program, cpu, player, rounds) for rounds in (_FEW, _MANY))
    print(f"instructions {(many - few) / (2 * (_MANY - _FEW)):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

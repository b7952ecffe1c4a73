# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Builds small programs, and recordings with samples on chosen instructions of theirs."""
import re
import subprocess

from harness import workload
from perfdata import L1_LOAD, RAM_LOAD, Event, file_form

FIELDS = "identifier ip tid time period weight data_src"
LOADS = Event("mem-loads", FIELDS, id=1, type=4, config=1)
STORES = Event("mem-stores", FIELDS, id=2, type=4, config=2)
L1_STORE = 4 | 1 << 33
BASE = 0x10000000


def build(output, *arguments):
    subprocess.run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", output, *arguments], check=True)
    return output


def instructions(program, function):
    """The addresses of a function's instructions, as objdump sees them."""
    text = subprocess.run(["objdump", "--no-show-raw-insn", f"--disassemble={function}", program],
                          check=True, capture_output=True, text=True, errors="replace").stdout
    return [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):\t", text, re.M)]


def record(path, samples):
    """Each sample is (program, address, event, data_src, weight); each program is a process."""
    pids = {program: 10 + i for i, program in enumerate(dict.fromkeys(s[0] for s in samples))}
    records = []
    for program, pid in pids.items():
        records += [LOADS.comm(program.name, pid), LOADS.mmap(str(program), BASE, BASE, pid)]
    for program, address, event, data_src, weight in samples:
        records.append(event.sample(pid=pids[program], ip=BASE + address, data_src=data_src,
                                    weight=weight))
    path.write_bytes(file_form([LOADS, STORES], records))
    return path


def record_sessions(path):
    """Loads cost 1,000: find_session has 600 and 200 of them, sign_reply 200. Two stores."""
    program = workload("sessions")
    find, sign = instructions(program, "find_session"), instructions(program, "sign_reply")
    return record(path, [(program, find[3], LOADS, RAM_LOAD, 300)] * 2
                  + [(program, find[1], LOADS, L1_LOAD, 50)] * 4
                  + [(program, sign[0], LOADS, L1_LOAD, 10)] * 20
                  + [(program, sign[1], STORES, L1_STORE, 1)] * 2)

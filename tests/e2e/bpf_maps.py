# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Looks into the BPF maps of a running agent."""
import json
import re
import subprocess


def bpftool(*words):
    return json.loads(subprocess.check_output(["/usr/sbin/bpftool", "--json", "map", *words]))


def maps_of(agent):
    """The number of each map that the agent holds, by name."""
    infos = subprocess.run(["grep", "-rsh", "map_id", f"/proc/{agent.pid}/fdinfo"],
                           capture_output=True, text=True).stdout
    return {bpftool("show", "id", number).get("name", ""): number
            for number in re.findall(r"map_id:\t(\d+)", infos)}


def keys_of(number):
    return [bytes(int(byte, 16) for byte in entry["key"])
            for entry in bpftool("dump", "id", number)]

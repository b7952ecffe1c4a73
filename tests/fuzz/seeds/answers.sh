#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills the folder $1 with well-formed replies, short and long, to four topics each.
set -eu
/usr/bin/python3 -B - "$1" <<'END'
import pathlib, struct, sys

for first in range(0, 24, 4):
    for lines in (1, 500):
        data = b"name\x1b\xff\n\0".rjust(8 * lines, b"\n")
        answer = struct.pack("<3QhHI", 0, 8, 1, 0, 1, len(data)) + data
        path = pathlib.Path(sys.argv[1], f"{first}-{lines}")
        path.write_bytes(bytes([*range(first, first + 4), 4]) + answer * 4)
END

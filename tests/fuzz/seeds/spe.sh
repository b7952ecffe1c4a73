#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills the folder $1 with streams of SPE packets.
set -eu
PYTHONPATH=$(dirname "$0")/../.. /usr/bin/python3 -B - "$1" <<'END'
import pathlib, sys
import spe, spe_cases

records = [spe.operation(**case) for _, case in spe_cases.cases("hip12")]
for n, between in enumerate((b"", bytes(9), b"\x20", b"\x23\0", b"\x21\xb0", b"\1", b"\xb0")):
    pathlib.Path(sys.argv[1], str(n)).write_bytes(between.join(records[4 * n:4 * n + 4]))
END

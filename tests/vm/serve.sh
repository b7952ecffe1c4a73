#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# In a test guest: obeys the shell commands that arrive on a serial port.
# The kernel's command line may name it.
port=/dev/${port:-ttyS1}
cd /tmp || exit
exec 3<>"$port"
stty raw -echo 115200 <&3
echo ready >&3
exec sh "$port" >&3 3>&-

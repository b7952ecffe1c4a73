#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# In a test guest: obeys the shell commands that arrive on the second serial port.
cd /tmp || exit
exec 3<>/dev/ttyS1
stty raw -echo 115200 <&3
echo ready >&3
exec sh /dev/ttyS1 >&3 3>&-

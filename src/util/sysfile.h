/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The one-line files of /proc and /sys. Not for files that a profiled process controls. */
#pragma once

#include "util/base.h"

/* Reads the file at the formatted path into @buf, without its final newline. 0 or -errno. */
int sysfile_read(char *buf, size_t size, const char *path_format, ...) PRINTF(3, 4);

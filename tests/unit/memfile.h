/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bytes as an open file, for parsers that take a descriptor. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline int memfile(const void *bytes, size_t size)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		abort();
	return fd;
}

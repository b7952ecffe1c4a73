/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A fuzzer's input as a descriptor, for readers that warn of all that it breaks. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file, or now and then a pipe. The sanitizers and libFuzzer keep their own way to stderr. */
static inline int open_input(const uint8_t *data, size_t size)
{
	static FILE *quiet;
	bool piped = size <= PIPE_BUF && size % 3 == 0;
	int fds[2] = { -1, -1 };

	quiet = quiet ?: fopen("/dev/null", "we");
	stderr = quiet ?: stderr;
	if (!piped)
		fds[0] = fds[1] = memfd_create("input", 0);
	if ((piped && pipe(fds)) || write(fds[1], data, size) != (ssize_t)size)
		abort();
	if (piped)
		close(fds[1]);
	else
		lseek(fds[0], 0, SEEK_SET);
	return fds[0];
}

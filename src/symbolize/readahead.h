/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Small reads of code in rising order, served by few system calls. */
#pragma once

#include "arch/code.h"

#define READAHEAD_BYTES 1024

/* For one source. All zero is empty. */
struct readahead {
	uint64_t address, size;
	uint8_t bytes[READAHEAD_BYTES];
};

/* As the read() of @source, which is all that it uses of that. */
ssize_t readahead_read(struct readahead *ahead, const struct code_source *source, uint64_t address,
		       void *buf, size_t size);

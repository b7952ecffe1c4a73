/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Small reads of an ELF file in rising order, served by few system calls. */
#pragma once

#include "symbolize/elffile.h"

#define READAHEAD_BYTES 1024

/* For one file. All zero is empty. */
struct readahead {
	uint64_t offset, size;
	uint8_t bytes[READAHEAD_BYTES];
};

/* As elffile_peek(). */
int readahead_read(struct readahead *ahead, const struct elffile *file, uint64_t offset, void *buf,
		   size_t size);

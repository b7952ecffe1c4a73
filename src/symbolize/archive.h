/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An ELF file that is mapped from within another file, such as an uncompressed zip archive. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/origin.h"

/*
 * Reads the one that holds the page at origin.member into memory, and sets *@base to where it
 * starts. Takes over @fd, also on failure. -ENOEXEC if there is none.
 */
int archive_read_elf(int fd, const struct binary_origin *origin, uint64_t *base,
		     struct elffile **out);

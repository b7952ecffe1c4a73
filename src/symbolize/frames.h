/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bounds of functions from .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbolize/readahead.h"
#include "symbolize/spans.h"

#define KNOWN_CIES 8

/* All zero is an empty table. */
struct frames {
	const struct elffile *file;
	struct region records;
	struct readahead ahead;
	/* The linker's sorted table in .eh_frame_hdr, whose numbers count from @base; or else: */
	struct frame_entry *index;
	uint64_t base, count;
	struct spans spans;
	/* Linkers merge equal CIEs, so a file has only a few. */
	uint64_t cie_at[KNOWN_CIES], cies_read;
	uint8_t cie_encoding[KNOWN_CIES];
};

/* After a failure the table still holds what could be loaded. */
int frames_load(struct frames *frames, const struct elffile *file,
		const struct binary_origin *origin);
void frames_clear(struct frames *frames);
size_t frames_memory(const struct frames *frames);

/* The addresses of the function around @address; its size is 0 if there is none. */
struct region frames_find(struct frames *frames, uint64_t address);

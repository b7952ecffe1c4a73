/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The three forms of a recording (file, pipe, directory): their headers, and where the data is. */
#pragma once

#include "collect/perfdata/metadata.h"
#include "collect/perfdata/stream.h"
#include "util/error.h"

#define DAMAGE_REMEDY "copy it again in binary mode, or record it again"

struct file_layout {
	struct extent *extents;
	size_t count, capacity;
	int own_fd;	    /* a temporary copy, or a directory's first file; else -1 */
	uint64_t data_size; /* of all extents; 0 for a pipe */
	uint64_t excess_at; /* where bytes start that are no part of the recording, or 0 */
	bool unfinished;    /* its writer never came back to complete the header */
	bool cut;	    /* the descriptions behind the data are missing */
};

/* Reads the header into @metadata. Call layout_close() whatever the result. */
int layout_open(struct file_layout *layout, const struct input_file *input,
		struct metadata *metadata, struct error *err);
void layout_close(struct file_layout *layout);

/* Words the failure @code; @damage says what is wrong if it is -EBADMSG. Returns @code. */
int perfdata_fail(const struct input_file *input, int code, const char *damage, struct error *err);

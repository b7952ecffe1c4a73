/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of the source files that debug information names. The files are untrusted. */
#pragma once

#include "attribute/resolver.h"
#include "util/hashset.h"

#define MAX_SOURCE_LINE 512

/* Set the first two and zero the rest. */
struct sources {
	struct resolver *resolver;
	uint64_t deadline; /* of all waiting for the resolver */
	struct hashset files;
	size_t bytes;
};

/*
 * Puts line @number of @path, escaped and without its indentation, in @text: empty if it cannot be
 * read. 0 or -ENOMEM.
 */
int sources_line(struct sources *sources, int64_t object, const char *path, unsigned int number,
		 char text[MAX_SOURCE_LINE]);

void sources_release(struct sources *sources);

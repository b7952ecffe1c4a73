/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is known of each sampled address of an object, worked out once. */
#pragma once

#include "resolve/cache/objects.h"

struct function_name {
	uint64_t start, end; /* equal unless all between them is known to be this function */
	uint64_t size;	     /* the symbol's, as two may share a start */
	const char *dso;     /* a kernel module's, else NULL */
	size_t length;
	char text[];
};

/* All take a loaded object. What they return lasts until object_trim(), or until it is evicted. */

/* OP_OTHER, at @ip, if the code cannot be read. */
struct blame sites_blame(struct object *object, uint64_t ip, enum ip_rule rule);

/* Each gives NULL if the object does not say. */
const struct function_name *sites_name(struct object *object, uint64_t address);
const char *sites_srcline(struct object *object, uint64_t address);

/* The decoder. -ENOTSUP if its code can never be read. */
int sites_code(struct object *object, struct code **code);

void sites_clear(struct object *object);

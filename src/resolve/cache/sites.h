/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is known of each sampled address of an object, worked out once. */
#pragma once

#include "resolve/cache/objects.h"

struct function_name {
	uint64_t start, end; /* equal unless all between them is known to be this function */
	const char *dso;     /* a kernel module's, else NULL */
	size_t length;
	char text[];
};

struct site {
	struct blame blame;
	const struct function_name *name; /* NULL if it has none */
	char *srcline;
	bool sought_name, sought_srcline;
};

/* For a loaded object. NULL without memory. Valid until the next call for any object. */
struct site *site_get(struct object *object, uint64_t ip, enum ip_rule rule);

/* Each gives NULL if the object does not say. */
const struct function_name *site_name(struct object *object, struct site *site);
const char *site_srcline(struct object *object, struct site *site);

/* Without a site: for addresses that need no decoding, of which a recording has millions. */
const struct function_name *sites_name_at(struct object *object, uint64_t address);

/* The decoder for a loaded object. -ENOTSUP if its code can never be read. */
int sites_code(struct object *object, struct code **code);

void sites_clear(struct object *object);

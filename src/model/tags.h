/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Constant labels that the user attaches to all that an agent writes, such as region=eu. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#define MAX_TAGS 16

struct tag {
	char name[64]; /* fit to name a label in Prometheus */
	TEXT_ARRAY(256) value;
};

/* All zero is empty. */
struct tags {
	struct tag at[MAX_TAGS];
	size_t count;
};

/* Adds each NAME=VALUE of @list, which has commas between them. A name's last value counts. */
int tags_add(struct tags *tags, const char *list, struct error *err);

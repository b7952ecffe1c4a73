/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The printable names of the symbols that were hit, so that each is read and demangled once. */
#pragma once

#include "util/hashset.h"

/* All zero is an empty cache. It empties itself when full: a name lasts until the next is added. */
struct names {
	struct hashset set;
	size_t bytes;
};

const char *names_find(const struct names *names, uint64_t key);

/* Escapes and keeps @raw. NULL if it is empty or memory ran out. */
const char *names_add(struct names *names, uint64_t key, const char *raw);
void names_clear(struct names *names);

static inline size_t names_memory(const struct names *names)
{
	return names->bytes + names->set.capacity * sizeof(*names->set.slots);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/names.h"

#include <stdlib.h>
#include <string.h>

#include "symbolize/demangle.h"
#include "util/text.h"

#define MAX_BYTES (4 << 20)
#define MALLOC_OVERHEAD 16

const char *names_find(const struct names *names, uint64_t key)
{
	return hashset_find(&names->set, hash_number(key), NULL, NULL);
}

const char *names_add(struct names *names, uint64_t key, const char *raw)
{
	char escaped[MAX_NAME], *name;

	if (!*raw)
		return NULL;
	if (names->bytes > MAX_BYTES)
		names_clear(names);
	name = strdup(text_chars(text_escape(raw, TEXT_NAME, escaped, sizeof(escaped))));
	if (!name || hashset_add(&names->set, hash_number(key), name)) {
		free(name);
		return NULL;
	}
	names->bytes += strlen(name) + MALLOC_OVERHEAD;
	return name;
}

void names_clear(struct names *names)
{
	hashset_clear(&names->set, free);
	names->bytes = 0;
}

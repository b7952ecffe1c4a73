// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/json_parse.h"

#include <stdlib.h>

/* jansson's allocator takes no context. */
static _Thread_local enum { IDLE, PARSING, STARVED } state;

/*
 * When jansson's lexer cannot grow its buffer, it drops the character and goes on. Refusing every
 * later request makes it stop before it uses that token.
 */
static void *allocate(size_t size)
{
	void *block = state == STARVED ? NULL : malloc(size);

	if (!block && state == PARSING)
		state = STARVED;
	return block;
}

int json_parse(const char *text, size_t size, size_t flags, json_t **out, json_error_t *error)
{
	bool starved;

	json_set_alloc_funcs(allocate, free);
	state = PARSING;
	*out = json_loadb(text, size, flags, error);
	starved = state == STARVED;
	state = IDLE;
	if (!starved)
		return *out ? 0 : -EINVAL;
	json_decref(*out);
	*out = NULL;
	return -ENOMEM;
}

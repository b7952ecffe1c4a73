// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/json_parse.h"

#include <stdlib.h>

#define BLOCK_OVERHEAD 16 /* malloc()'s own, which matters for blocks this small */

/* jansson's allocator takes no context. */
static _Thread_local struct {
	bool active;
	int refusal;
	size_t taken;
} parser;

/*
 * When jansson's lexer cannot grow its buffer, it drops the character and goes on. Refusing every
 * later request makes it stop before it uses that token.
 */
static void *allocate(size_t size)
{
	void *block;

	if (!parser.active)
		return malloc(size);
	parser.taken += size + BLOCK_OVERHEAD;
	if (!parser.refusal && parser.taken > MAX_PARSED_BYTES)
		parser.refusal = -E2BIG;
	if (parser.refusal)
		return NULL;
	block = malloc(size);
	if (!block)
		parser.refusal = -ENOMEM;
	return block;
}

int json_parse(const char *text, size_t size, size_t flags, json_t **out, json_error_t *error)
{
	json_set_alloc_funcs(allocate, free);
	parser = (typeof(parser)){ .active = true };
	*out = json_loadb(text, size, flags, error);
	parser.active = false;
	if (!parser.refusal)
		return *out ? 0 : -EINVAL;
	json_decref(*out);
	*out = NULL;
	return parser.refusal;
}

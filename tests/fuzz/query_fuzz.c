// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lines as users type them: each is a condition of --where, a time, a duration, and a name. */
#include <assert.h>
#include <string.h>

#include "input.h"
#include "model/where.h"
#include "util/parse.h"
#include "view/abbreviate.h"

#define NOW (1767621615 * NS_PER_SECOND)
#define MAX_NAME 256

static void use_as_name(const struct where *where, const char *line)
{
	char escaped[MAX_NAME], buf[MAX_ABBREVIATION];
	const struct text *name = text_escape(line, TEXT_NAME, escaped, sizeof(escaped));
	union value values[KEY_COUNT];
	struct where same = { 0 };

	for (int key = 0; key < KEY_COUNT; key++)
		values[key] = key_descs[key].numeric ? (union value){ .number = *line } :
						       (union value){ .text = name };
	where_keeps(where, ~0U, values);
	if (!where_add_value(&same, KEY_SYM, values[KEY_SYM]))
		assert(where_keeps(&same, ~0U, values));
	where_release(&same);
	assert(display_width(abbreviate(name, strlen(line) % 40, "~", buf)) <= display_width(name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *left = text;
	struct where where = { 0 };
	uint64_t ns;

	for (const char *line; (line = strsep(&left, "\n"));) {
		struct error err = { 0 };

		if (where_add(&where, line, &err))
			assert(err.text[0]);
		if (!timestamp_parse_relative(line, NOW, &ns))
			assert(ns);
		timestamp_parse_end(text, line, NOW, &ns);
		parse_duration(line, &ns);
		use_as_name(&where, line);
	}
	where_release(&where);
	free(text);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/tags.h"

#include <ctype.h>
#include <stdio.h>

#define BLANKS " \t\r\n"

static bool is_label_name(const char *name)
{
	if (!*name || isdigit((unsigned char)*name) || !strncmp(name, "__", 2))
		return false;
	while (isalnum((unsigned char)*name) || *name == '_')
		name++;
	return !*name;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

static int add_tag(struct tags *tags, char *pair, struct error *err)
{
	const char *name = trim(strsep(&pair, "=")), *value = pair ? trim(pair) : "";
	struct tag *tag = tags->at;
	char escaped[2 * sizeof(tag->value)];

	if (!*value)
		return fail_usage(
			err, "--tag: '%s' has no value; write NAME=VALUE, such as region=eu", name);
	if (!is_label_name(name) || strlen(name) >= sizeof(tag->name))
		return fail_usage(
			err,
			"--tag: '%s' is no name; use up to 63 letters, digits and _, with no digit or __ first",
			name);
	if (strlen(text_chars(text_escape(value, TEXT_NAME, escaped, sizeof(escaped)))) >=
	    sizeof(tag->value))
		return fail_usage(err, "--tag: the value of '%s' is too long; give up to 255 bytes",
				  name);
	while (tag < tags->at + tags->count && strcmp(tag->name, name))
		tag++;
	if (tag == tags->at + MAX_TAGS)
		return fail_usage(err, "--tag: too many; give up to %d", MAX_TAGS);
	tags->count += tag == tags->at + tags->count;
	snprintf(tag->name, sizeof(tag->name), "%s", name);
	text_set(tag->value, value, TEXT_NAME);
	return 0;
}

int tags_add(struct tags *tags, const char *list, struct error *err)
{
	char *copy = strdup(list), *left = copy, *pair;
	int ret = copy ? 0 : fail_memory(err);

	while (!ret && (pair = strsep(&left, ",")))
		if (*trim(pair))
			ret = add_tag(tags, pair, err);
	free(copy);
	return ret;
}

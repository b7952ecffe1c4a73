// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/abbreviate.h"

#define OPERATOR "operator"
#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The length of what starts at @at and holds no bracket, even if it looks so: operator<<, or ->. */
static size_t token_length(const char *at)
{
	if (!strncmp(at, OPERATOR, strlen(OPERATOR)))
		return strlen(OPERATOR) + strspn(at + strlen(OPERATOR), "<=>-");
	return at[0] == '-' && at[1] == '>' ? 2 : 1;
}

/* The bracket that closes the one at @at. A name that was cut may end before it. */
static const char *closing_bracket(const char *at)
{
	for (int depth = 0; *at; at += token_length(at)) {
		depth += (*at == '<') - (*at == '>');
		if (!depth)
			break;
	}
	return at;
}

/* Copies @name with the first @keep columns of each list of arguments. It never grows. */
static const struct text *cut_arguments(const char *name, unsigned int keep, const char *mark,
					char *buf)
{
	char *out = buf;

	while (*name) {
		const char *next = name + token_length(name), *kept = next;

		if (*name == '<') {
			next = closing_bracket(name);
			display_advance(&kept, keep);
			/* One mark is enough where an earlier cut meets this one. */
			while (kept + strlen(mark) < next && kept > name + 1 &&
			       strchr(mark, kept[-1]))
				kept--;
		}
		if (kept + strlen(mark) < next)
			out = stpcpy(mempcpy(out, name, kept - name), mark);
		else
			out = mempcpy(out, name, next - name);
		name = next;
	}
	*out = '\0';
	return text_cast(buf);
}

/* Where the path at @path goes on after its first part, or NULL if that is its last. */
static const char *next_part(const char *path)
{
	size_t length = strspn(path, IDENTIFIER);

	return length && !strncmp(path + length, "::", 2) ? path + length + 2 : NULL;
}

/*
 * In Rust's <path::Type as path::Trait>::method, it is the ends of the paths that tell. The type's
 * path also tells namesakes apart, so it keeps what fits in @width beside the method.
 */
static void cut_paths(const char *name, unsigned int width, const char *mark, char *out)
{
	const char *end = *name == '<' ? closing_bracket(name) : name;
	size_t taken = display_width(text_cast(end)) + 1 + 2 * strlen(mark);
	size_t room = width - MIN(width, taken);

	while (name < end) {
		const char *kept = name, *next = name + (strspn(name, IDENTIFIER ":") ?: 1);

		while ((size_t)(next - kept) > room && next_part(kept))
			kept = next_part(kept);
		room = next_part(name) ? 0 : room;
		if (kept > name + strlen(mark)) {
			out = stpcpy(out, mark);
			name = kept;
		}
		out = mempcpy(out, name, next - name);
		name = next;
	}
	memcpy(out, name, strlen(name) + 1);
}

/* Where the name's last part starts, or NULL if it has no scope. */
static const char *last_part(const char *name)
{
	const char *part = NULL;

	while ((name = strstr(name, "::")))
		part = name += 2;
	return part;
}

/* Drops the start of @name, as far as its last part, until it fits. */
static void cut_scope(char *name, unsigned int width, const char *mark)
{
	const char *at = name, *last = last_part(name);

	if (!last)
		return;
	for (unsigned int left = display_width(text_cast(name)), step = 1;
	     step && at < last && left + strlen(mark) > width; left -= step)
		step = display_advance(&at, 1) ?: display_advance(&at, 2);
	if (at > name + strlen(mark))
		memmove(mempcpy(name, mark, strlen(mark)), at, strlen(at) + 1);
}

const struct text *abbreviate(const struct text *name, unsigned int width, const char *mark,
			      char buf[MAX_ABBREVIATION])
{
	unsigned int keep = 0, too_many = width;
	char chars[MAX_ABBREVIATION];

	if (display_width(name) <= width || strlen(text_chars(name)) >= MAX_ABBREVIATION)
		return name;
	cut_paths(text_chars(name), width, mark, chars);
	while (keep + 1 < too_many) {
		unsigned int middle = (keep + too_many) / 2;

		if (display_width(cut_arguments(chars, middle, mark, buf)) <= width)
			keep = middle;
		else
			too_many = middle;
	}
	if (display_width(cut_arguments(chars, keep, mark, buf)) > width)
		cut_scope(buf, width, mark);
	return text_cast(buf);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/where.h"

#include <fnmatch.h>

#include "util/array.h"
#include "util/parse.h"

static int find_key(const char *name, struct error *err)
{
	int key = key_find(name);

	if (key >= 0)
		return key;
	return fail_usage(
		err,
		"--where: unknown key '%s'; did you mean '%s'? `memlens list keys` shows them all",
		name, key_nearest(name));
}

/* Takes over the pattern, which is NULL if memory ran out. */
static int append(struct where *where, struct condition condition)
{
	if (!condition.pattern || array_reserve(&where->conditions, &where->capacity,
						where->count + 1, sizeof(condition))) {
		free(condition.pattern);
		return -ENOMEM;
	}
	where->conditions[where->count++] = condition;
	where->keys |= KEY_BIT(condition.key);
	return 0;
}

int where_add(struct where *where, const char *text, struct error *err)
{
	const char *sign = strchr(text, '='), *pattern;
	bool negated = sign && sign > text && sign[-1] == '!';
	char *copy;
	int key;

	if (!sign || sign == text + negated || !sign[1])
		return fail_usage(
			err, "--where takes KEY=GLOB or KEY!=GLOB, such as 'comm=nginx*', not '%s'",
			text);
	copy = copy_trimmed(text, sign - negated - text);
	key = copy ? find_key(copy, err) : fail_memory(err);
	free(copy);
	if (key < 0)
		return key;
	pattern = sign + 1 + (sign[1] == '=');
	copy = copy_trimmed(pattern, strlen(pattern));
	return append(where, (struct condition){ key, negated, copy }) ? fail_memory(err) : 0;
}

int where_add_value(struct where *where, enum key key, union value value)
{
	char number[KEY_NUMBER_SIZE];
	char *name = strdup(text_chars(key_spell(key, value, number)));

	return append(where, (struct condition){ key, false, name, true });
}

void where_release(struct where *where)
{
	for (size_t i = 0; i < where->count; i++)
		free(where->conditions[i].pattern);
	free(where->conditions);
	*where = (struct where){ 0 };
}

/* Such as [unknown], which as a glob would match the command w. */
static bool is_bracketed_word(const char *pattern)
{
	return *pattern == '[' &&
	       !strcmp(pattern + 1 + strspn(pattern + 1, "abcdefghijklmnopqrstuvwxyz._"), "]");
}

/* A name that is copied from a table matches itself, whatever it holds. */
static bool matches(const struct condition *condition, union value value)
{
	char number[KEY_NUMBER_SIZE];
	const char *pattern = condition->pattern;
	const char *name = text_chars(key_spell(condition->key, value, number));

	return !strcmp(pattern, name) ||
	       (!condition->literal && strpbrk(pattern, "*?[") && !is_bracketed_word(pattern) &&
		!fnmatch(pattern, name, FNM_NOESCAPE));
}

bool where_keeps(const struct where *where, unsigned int keys, const union value values[KEY_COUNT])
{
	unsigned int wanted = 0, found = 0;

	for (size_t i = 0; where && i < where->count; i++) {
		const struct condition *condition = &where->conditions[i];
		unsigned int key = keys & KEY_BIT(condition->key);
		bool matched = key && matches(condition, values[condition->key]);

		if (condition->negated && matched)
			return false;
		wanted |= condition->negated ? 0 : key;
		found |= matched ? key : 0;
	}
	return wanted == found;
}

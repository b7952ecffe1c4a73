// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/log_names.h"

#include <stdlib.h>
#include <string.h>

#include "log/objects_field.h"

static void take_name(void *ctx, struct sample *sample)
{
	struct log_names *names = ctx;
	const char *name;
	char *copy;

	if (sample->flags & SAMPLE_UNNAMED)
		return;
	name = text_chars(sample->keys[names->key].text);
	copy = hashset_get(&names->given, hash_bytes(name, strlen(name), 0), NULL, NULL,
			   strlen(name) + 1);
	names->name = copy ? memcpy(copy, name, strlen(name) + 1) : NULL;
}

/* The object that vouches for @text, if that reads DSO+0xADDRESS. */
static struct json_node *find_object(struct json_node *objects, const char *text, uint64_t *address)
{
	const char *plus = strrchr(text, '+');
	size_t count = 0;

	if (!plus || strncmp(plus, "+0x", 3) || !plus[3] ||
	    plus[3 + strspn(plus + 3, "0123456789abcdef")])
		return NULL;
	*address = strtoull(plus + 1, NULL, 16);
	for_each_element (object, objects) {
		struct json_node *own = node_get(object, LOG_ADDRESSES);
		const char *dso = node_string_at(object, LOG_DSO);

		if (count++ == MAX_UNNAMED_OBJECTS)
			break;
		if (strncmp(dso, text, plus - text) || dso[plus - text] ||
		    !*node_string_at(object, LOG_BUILD_ID) || node_get(object, LOG_FILE_OFFSETS))
			continue;
		if (!own)
			return object;
		for_each_element (listed, own)
			if (!strcmp(node_string(listed), plus + 1))
				return object;
	}
	return NULL;
}

/* Names @value as @key if that can be done, and then returns the object that has the code. */
static struct json_node *rename_value(struct log_names *names, struct json_node *value,
				      enum key key)
{
	uint64_t address;
	struct json_node *object = find_object(names->objects, node_string(value), &address);

	if (!object)
		return NULL;
	names->key = key;
	names->name = NULL;
	log_objects_sample(&names->files, node_string_at(object, LOG_BUILD_ID),
			   node_string_at(object, LOG_PATH), address);
	if (!names->name)
		return NULL;
	value->string = names->name;
	value->printable = false;
	return object;
}

static void uncount(struct logged_dump *dump, struct json_node *object, double samples)
{
	uint64_t *unnamed = &dump->counters[COUNTER_UNNAMED];

	*unnamed -= (uint64_t)MIN((double)*unnamed, samples);
	for_each_member (count, node_get(object, LOG_CAUSES)) {
		double had = node_number(count);

		if (node_is(count, NODE_NUMBER))
			count->number -= MIN(had, samples);
		samples -= MIN(had, samples);
	}
}

/* With @counted, a level above was named, and these samples no longer count as unnamed. */
static void rename_rows(struct log_names *names, struct logged_dump *dump, struct json_node *rows,
			bool counted)
{
	static const struct {
		const char *name;
		enum key as;
	} keys[] = { { "sym", KEY_SYM }, { "inlined", KEY_SYM }, { "symoff", KEY_SYMOFF } };

	for_each_element (row, rows) {
		struct json_node *values = node_get(row, LOG_KEYS);
		bool named = counted;

		for (size_t k = 0; k < ARRAY_SIZE(keys); k++) {
			struct json_node *object =
				rename_value(names, node_get(values, keys[k].name), keys[k].as);

			if (!object || named)
				continue;
			uncount(dump, object, node_number(node_get(row, LOG_SAMPLES)));
			named = true;
		}
		for_each_element (stack, node_get(row, LOG_STACKS))
			for_each_element (frame, node_get(stack, LOG_FRAMES))
				rename_value(names, frame, KEY_SYM);
		rename_rows(names, dump, node_get(row, LOG_CHILDREN), named);
	}
}

int log_names_apply(struct log_names *names, struct logged_dump *dump, struct error *err)
{
	int ret = 0;

	names->objects = node_get(dump->json, LOG_OBJECTS);
	if (!names->objects)
		return 0;
	hashset_clear(&names->given, free);
	if (!names->files.resolver)
		ret = log_objects_open(&names->files, names->options,
				       KEY_BIT(KEY_SYM) | KEY_BIT(KEY_SYMOFF), take_name, names,
				       err);
	if (!ret)
		rename_rows(names, dump, node_get(dump->json, LOG_ROWS), false);
	/* Rows that were prepared ahead have the old names. */
	dump->rows->ready &= !names->given.count;
	return ret;
}

void log_names_release(struct log_names *names)
{
	log_objects_release(&names->files);
	hashset_clear(&names->given, free);
}

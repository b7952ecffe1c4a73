// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each object is presented to a resolver as a process that has mapped it at its own addresses. */
#include "cli/log_names.h"

#include <stdlib.h>
#include <string.h>

#include "log/objects_field.h"

/* Above every real PID, so that no perf map is taken for theirs. */
#define FIRST_PID (1 << 23)

static void take_name(void *ctx, struct sample *sample)
{
	struct log_names *names = ctx;

	if (!(sample->flags & SAMPLE_UNNAMED))
		names->name = json_text(sample->keys[names->key].text);
}

static const char *string_at(json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name)) ?: "";
}

/* The object that vouches for @text, if that reads DSO+0xADDRESS. */
static json_t *find_object(json_t *objects, const char *text, uint64_t *address)
{
	const char *plus = strrchr(text, '+');

	if (!plus || strncmp(plus, "+0x", 3) || !plus[3] ||
	    plus[3 + strspn(plus + 3, "0123456789abcdef")])
		return NULL;
	*address = strtoull(plus + 1, NULL, 16);
	for (size_t i = 0; i < MIN(json_array_size(objects), MAX_UNNAMED_OBJECTS); i++) {
		json_t *object = json_array_get(objects, i);
		json_t *own = json_object_get(object, LOG_ADDRESSES);
		const char *dso = string_at(object, LOG_DSO);

		if (strncmp(dso, text, plus - text) || dso[plus - text] ||
		    !*string_at(object, LOG_BUILD_ID) || json_object_get(object, LOG_FILE_OFFSETS))
			continue;
		if (!own)
			return object;
		for (size_t n = 0; n < json_array_size(own); n++)
			if (!strcmp(json_string_value(json_array_get(own, n)) ?: "", plus + 1))
				return object;
	}
	return NULL;
}

/* The PID that stands for @object, or 0. */
static int32_t process_of(struct log_names *names, json_t *object)
{
	const char *hex = string_at(object, LOG_BUILD_ID), *path = string_at(object, LOG_PATH);
	struct build_id id = build_id_parse(hex);
	struct sideband record = { SIDEBAND_MMAP, .name = raw_of(*path == '/' ? path : "/") };
	uint64_t hash = hash_bytes(path, strlen(path), hash_bytes(hex, strlen(hex), 0));
	int32_t *pid = id.size ? hashset_get(&names->mapped, hash, NULL, NULL, sizeof(*pid)) : NULL;

	if (!pid || *pid)
		return pid ? *pid : 0;
	record.pid = record.tid = *pid = FIRST_PID + (int32_t)names->mapped.count;
	record.mapping = (struct sideband_mapping){ 0, OFFSET_IS_ADDRESS, OFFSET_IS_ADDRESS,
						    .build_id_size = id.size, .executable = true };
	memcpy(record.mapping.build_id, id.bytes, sizeof(id.bytes));
	resolver_sideband(names->resolver, &record);
	return *pid;
}

/* The new value of @key, or NULL. Sets *@object to where the code is. */
static json_t *rename_value(struct log_names *names, const struct logged_dump *dump, json_t *value,
			    enum key key, json_t **object)
{
	struct sample sample = { .time = 1 };

	*object = find_object(json_object_get(dump->json, LOG_OBJECTS),
			      json_string_value(value) ?: "", &sample.ip);
	sample.pid = sample.tid = *object ? process_of(names, *object) : 0;
	if (!sample.pid)
		return NULL;
	names->key = key;
	names->name = NULL;
	resolver_sample(names->resolver, &sample, IP_AS_IS);
	resolver_flush(names->resolver, true);
	return names->name;
}

static void uncount(struct logged_dump *dump, json_t *object, double samples)
{
	uint64_t *unnamed = &dump->counters[COUNTER_UNNAMED];
	json_t *causes = json_object_get(object, LOG_CAUSES), *count;
	const char *cause;

	*unnamed -= (uint64_t)MIN((double)*unnamed, samples);
	json_object_foreach (causes, cause, count) {
		double had = json_number_value(count);

		json_object_set_new(causes, cause, json_real(had - MIN(had, samples)));
		samples -= MIN(had, samples);
	}
}

static void rename_frames(struct log_names *names, const struct logged_dump *dump, json_t *frames)
{
	json_t *name, *object;

	for (size_t i = 0; i < json_array_size(frames); i++)
		if ((name = rename_value(names, dump, json_array_get(frames, i), KEY_SYM, &object)))
			json_array_set_new(frames, i, name);
}

/* With @counted, a level above was named, and these samples no longer count as unnamed. */
static void rename_rows(struct log_names *names, struct logged_dump *dump, json_t *rows,
			bool counted)
{
	static const struct {
		const char *name;
		enum key as;
	} keys[] = { { "sym", KEY_SYM }, { "inlined", KEY_SYM }, { "symoff", KEY_SYMOFF } };

	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i), *values = json_object_get(row, LOG_KEYS);
		json_t *stacks = json_object_get(row, LOG_STACKS), *name, *object;
		bool named = counted;

		for (size_t k = 0; k < ARRAY_SIZE(keys); k++) {
			name = rename_value(names, dump, json_object_get(values, keys[k].name),
					    keys[k].as, &object);
			if (!name || json_object_set_new(values, keys[k].name, name) || named)
				continue;
			uncount(dump, object, json_number_value(json_object_get(row, "samples")));
			named = true;
		}
		for (size_t n = 0; n < json_array_size(stacks); n++)
			rename_frames(names, dump,
				      json_object_get(json_array_get(stacks, n), LOG_FRAMES));
		rename_rows(names, dump, json_object_get(row, LOG_CHILDREN), named);
	}
}

int log_names_apply(struct log_names *names, struct logged_dump *dump, struct error *err)
{
	const struct resolver_options options = {
		.keys = KEY_BIT(KEY_SYM) | KEY_BIT(KEY_SYMOFF),
		.symfs = names->options->symfs,
		.by_address = true,
		.max_memory = names->options->max_memory,
		.deliver = take_name,
		.ctx = names,
	};
	int ret;

	if (!json_object_get(dump->json, LOG_OBJECTS))
		return 0;
	ret = names->resolver ? 0 : resolver_new(&options, &names->resolver, err);
	if (!ret)
		rename_rows(names, dump, json_object_get(dump->json, LOG_ROWS), false);
	return ret;
}

void log_names_release(struct log_names *names)
{
	resolver_free(names->resolver);
	hashset_clear(&names->mapped, free);
}

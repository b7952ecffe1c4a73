// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/lines.h"

#include <stdlib.h>

/* A line's name is known by its hash alone: the rows hold the text. */
struct line_id {
	uint64_t name, host;
};

struct named_line {
	struct line_id id;
	struct line *line;
	bool in_use;
};

static struct line_id identify(const struct row_keys *row)
{
	return (struct line_id){
		row_keys_hash(&(struct row_keys){ KEY_BIT(KEY_CACHELINE), row->values }, 0),
		row_keys_hash(&(struct row_keys){ row->keys & KEY_BIT(KEY_HOST), row->values }, 0),
	};
}

static uint64_t hash_id(struct line_id id)
{
	return id.name ^ hash_number(id.host);
}

static struct named_line *find(const struct lines *lines, struct line_id id)
{
	return hashset_find(&lines->set, hash_id(id), NULL, NULL);
}

static void free_named(void *item)
{
	struct named_line *named = item;

	line_free(named->line);
	free(named);
}

static struct named_line *named_new(struct line_id id)
{
	struct named_line *named = malloc(sizeof(*named));

	if (!named)
		return NULL;
	*named = (struct named_line){ id, line_new() };
	if (named->line)
		return named;
	free(named);
	return NULL;
}

static struct line *get(struct lines *lines, struct line_id id)
{
	struct named_line *named = find(lines, id);

	named = named ?: hashset_adopt(&lines->set, hash_id(id), named_new(id), free_named);
	return named ? named->line : NULL;
}

const struct line *lines_find(const struct lines *lines, const struct row_keys *row)
{
	const struct named_line *named = lines->set.count ? find(lines, identify(row)) : NULL;

	return named ? named->line : NULL;
}

struct line *lines_get(struct lines *lines, const struct row_keys *row)
{
	return get(lines, identify(row));
}

int lines_merge(struct lines *into, unsigned int keys, const struct lines *from)
{
	const struct named_line *named;

	for (size_t cursor = 0; (named = hashset_next(&from->set, &cursor));) {
		struct line_id id = { named->id.name,
				      keys & KEY_BIT(KEY_HOST) ? named->id.host : 0 };
		struct line *line = get(into, id);

		if (!line || line_merge(line, named->line))
			return -ENOMEM;
	}
	return 0;
}

static bool keep_used(void *item, void *ctx)
{
	struct named_line *named = item;
	const double *factor = ctx;

	if (!named->in_use) {
		free_named(named);
		return false;
	}
	named->in_use = false;
	if (*factor != 1)
		line_decay(named->line, *factor);
	return true;
}

void lines_sweep(struct lines *lines, const struct hashset *entries, double factor)
{
	const struct hist_entry *entry;

	for (size_t cursor = 0; lines->set.count && (entry = hashset_next(entries, &cursor));) {
		union value values[KEY_COUNT];
		struct named_line *named;

		entry_values(entry, values);
		named = find(lines, identify(&(struct row_keys){ entry->keys, values }));
		if (named)
			named->in_use = true;
	}
	hashset_filter(&lines->set, keep_used, &factor);
}

void lines_clear(struct lines *lines)
{
	hashset_clear(&lines->set, free_named);
}

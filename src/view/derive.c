// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/derive.h"

#include <stdlib.h>
#include <string.h>

#include "util/hashset.h"

/* Loads and stores are separate events, and it takes both to tell who writes what. */
int merge_lines(const struct table *table, const struct row_entry *entries, size_t count,
		struct line **out)
{
	const struct profile *profile = table->profile;
	struct line *sum = line_new();
	struct hashset seen = { 0 };
	int ret = sum ? 0 : -ENOMEM;

	for (size_t d = 0; d < profile->count && !ret; d++) {
		const struct dump *dump = &profile->dumps[d];

		if (dump->event.source_kind != table->dump->event.source_kind)
			continue;
		for (size_t i = 0; i < count && !ret; i++) {
			const struct line *line = hist_line(dump->hist, entries[i].entry);
			int known = line ? hashset_mark(&seen, hash_number((uintptr_t)line)) : 1;

			ret = known ? MIN(known, 0) : line_merge(sum, line);
		}
	}
	hashset_clear(&seen, NULL);
	if (ret)
		line_free(sum);
	else
		*out = sum;
	return ret;
}

static struct row_ids copy_ids(int32_t *to, const struct id_list *list)
{
	return (struct row_ids){ memcpy(to, list->ids, list->count * sizeof(*to)), list->count };
}

static int describe_line(const struct table *table, struct row *row)
{
	bool by_offset = row->keys & KEY_BIT(KEY_DATA_OFFSET);
	struct line_summary summary;
	struct line *line;
	int32_t *ids;

	if (merge_lines(table, row->entries, row->entry_count, &line))
		return -ENOMEM;
	line_summarize(line, by_offset ? row_key(row, KEY_DATA_OFFSET).number : NUMBER_UNKNOWN,
		       &summary);
	line_free(line);
	row->line = malloc(sizeof(*row->line) +
			   (summary.threads.count + summary.cpus.count) * sizeof(*ids));
	if (!row->line)
		return -ENOMEM;
	ids = (int32_t *)(row->line + 1);
	*row->line = (struct row_line){ summary.sharing, copy_ids(ids, &summary.threads),
					copy_ids(ids + summary.threads.count, &summary.cpus),
					verdict_evidence(&table->dump->event, summary.basis) };
	return 0;
}

int row_derive(const struct table *table, struct row *row)
{
	struct metrics *metrics = table->view->metrics;
	struct metric_row input = { &row->tally, &table->root.tally, &table->dump->event,
				    row_seconds(table, row) };

	if (metrics_count(metrics)) {
		row->metrics = calloc(metrics_count(metrics), sizeof(*row->metrics));
		if (!row->metrics)
			return -ENOMEM;
		metrics_evaluate(metrics, &input, row->metrics);
	}
	return row->keys & KEY_BIT(KEY_CACHELINE) && !row->is_rest ? describe_line(table, row) : 0;
}

int row_detail(const struct row *row, enum detail detail, struct hist **out)
{
	struct hist_shape shape = { hist_shape_keys((struct hist_shape){ 0, BIT(detail) }) };
	struct hist *sum;

	if (hist_new(shape, &sum))
		return -ENOMEM;
	for (size_t i = 0; i < row->entry_count; i++) {
		const struct hist *part = hist_entry_detail(row->entries[i].entry, detail);

		if (part && hist_merge(sum, part)) {
			hist_free(sum);
			return -ENOMEM;
		}
	}
	*out = sum;
	return 0;
}

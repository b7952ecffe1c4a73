// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

#define MAX_CHAIN_FRAMES 8

static int compare_stacks(const void *left, const void *right)
{
	const struct stack_share *a = left, *b = right;

	if (a->tally->cost != b->tally->cost)
		return a->tally->cost > b->tally->cost ? -1 : 1;
	return text_compare(a->frames, b->frames);
}

/* Replaces *@stacks with a hist of their innermost frames. */
static int shorten(struct hist **stacks, unsigned int depth)
{
	const struct hist_entry *entry;
	struct hist *chains = NULL;
	int ret = hist_new((struct hist_shape){ KEY_BIT(KEY_STACK) }, &chains);

	for (size_t cursor = 0; !ret && (entry = hist_next(*stacks, &cursor));) {
		const char *start = text_chars(hist_entry_key(entry, KEY_STACK).text),
			   *left = start, *end = start;
		union value keys[KEY_COUNT];
		size_t length;
		char *chain;

		for (unsigned int i = 0; i < depth && *left; i++) {
			end = next_frame(&left, &length);
			end += length;
		}
		chain = strndup(start, end - start);
		keys[KEY_STACK].text = text_cast(chain);
		ret = chain ? hist_add_row(chains, keys, hist_entry_tally(entry)) : -ENOMEM;
		free(chain);
	}
	hist_free(*stacks);
	*stacks = chains;
	return ret;
}

int row_stacks_get(const struct row *row, unsigned int depth, struct row_stacks *stacks)
{
	const struct hist_entry *entry;

	*stacks = (struct row_stacks){ 0 };
	if (row_detail(row, DETAIL_STACKS, &stacks->hist) ||
	    (depth && shorten(&stacks->hist, depth)))
		return -ENOMEM;
	stacks->at = calloc(hist_size(stacks->hist) + 1, sizeof(*stacks->at));
	if (!stacks->at)
		return -ENOMEM;
	for (size_t cursor = 0; (entry = hist_next(stacks->hist, &cursor));) {
		struct stack_share stack = { hist_entry_key(entry, KEY_STACK).text,
					     hist_entry_tally(entry) };

		if (*text_chars(stack.frames)) {
			stacks->at[stacks->count++] = stack;
			tally_add(&stacks->without, stack.tally);
		}
	}
	tally_scale(&stacks->without, -1);
	tally_add(&stacks->without, &row->tally);
	qsort(stacks->at, stacks->count, sizeof(*stacks->at), compare_stacks);
	return 0;
}

void row_stacks_release(struct row_stacks *stacks)
{
	free(stacks->at);
	hist_free(stacks->hist);
}

const char *next_frame(const char **frames, size_t *length)
{
	const char *frame = *frames;

	*length = strcspn(frame, "\n");
	*frames += *length + (frame[*length] == '\n');
	return *frame ? frame : NULL;
}

int for_each_chain(const struct row *row, size_t most, double least_percent,
		   int (*visit)(void *ctx, const struct row *row, const struct text *line),
		   void *ctx)
{
	struct row_stacks chains;
	int ret = row_stacks_get(row, MAX_CHAIN_FRAMES, &chains);

	for (size_t i = 0; !ret && i < MIN(chains.count, most); i++) {
		double share = percent(chains.at[i].tally->cost, row->tally.cost);
		const char *left = text_chars(chains.at[i].frames), *frame;
		struct buffer line = { 0 };
		char start[24];
		size_t length;

		if (i && share < least_percent)
			break;
		buffer_add(&line, start, snprintf(start, sizeof(start), "|-%5.1f%%", share));
		for (int depth = 0; (frame = next_frame(&left, &length)); depth++) {
			buffer_add_string(&line, depth ? " <- " : "  ");
			buffer_add(&line, frame, length);
		}
		ret = line.failed ? -ENOMEM : visit(ctx, row, text_cast(line.bytes));
		buffer_release(&line);
	}
	row_stacks_release(&chains);
	return ret;
}

static const struct text *only_frame(const struct row *row)
{
	if (row->is_rest)
		return TEXT(NAME_REST);
	return row->keys & KEY_BIT(KEY_SYM) ? row_key(row, KEY_SYM).text : TEXT(NAME_UNKNOWN);
}

int for_each_stack(const struct table *table,
		   void (*visit)(void *ctx, const struct row *row, const struct stack_share *stack),
		   void *ctx)
{
	int ret = 0;

	for (const struct row *row = row_next(&table->root); row && !ret; row = row_next(row)) {
		struct row_stacks stacks;

		if (row->child_count)
			continue;
		ret = row_stacks_get(row, 0, &stacks);
		for (size_t i = 0; i < stacks.count; i++)
			visit(ctx, row, &stacks.at[i]);
		if (stacks.without.samples > 0 || stacks.without.cost > 0)
			visit(ctx, row, &(struct stack_share){ only_frame(row), &stacks.without });
		row_stacks_release(&stacks);
	}
	return ret;
}

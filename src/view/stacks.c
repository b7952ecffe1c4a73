// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "profile/frames.h"
#include "view/abbreviate.h"

#define MAX_CHAIN_FRAMES 8
#define WIDEST_CHAIN_FRAME 48

static const char *packed(const struct hist_entry *stack)
{
	return text_chars(hist_entry_key(stack, KEY_STACK).text);
}

static int compare_stacks(const void *left, const void *right, void *frames)
{
	const struct hist_entry *const *a = left, *const *b = right;
	const char *one = packed(*a), *other = packed(*b);
	int order = COMPARE(hist_entry_cost(*b), hist_entry_cost(*a));

	while (!order && *one && *other) {
		const char *name = frames_next(frames, &one), *rival = frames_next(frames, &other);

		order = name == rival ? 0 : strcmp(name, rival);
	}
	return order ?: !*other - !*one;
}

/* How many frames were inlined into the innermost frame of @function, which may be NULL. */
static unsigned int count_inlined(const struct frames *frames, const char *stack,
				  const struct text *function)
{
	for (unsigned int count = 0; function && *stack; count++)
		if (!strcmp(frames_next(frames, &stack), text_chars(function)))
			return count;
	return 0;
}

/* Replaces the hist of @stacks with one of their innermost frames. */
static int shorten(struct row_stacks *stacks, const struct row *row, unsigned int depth)
{
	const struct hist_entry *entry;
	const struct text *function =
		row->keys & KEY_BIT(KEY_SYM) && !row->is_rest ? row_key(row, KEY_SYM).text : NULL;
	struct hist *chains = NULL;
	int ret = hist_new((struct hist_shape){ KEY_BIT(KEY_STACK) }, &chains);

	for (size_t cursor = 0; !ret && (entry = hist_next(stacks->hist, &cursor));) {
		const char *start = packed(entry), *end = start;
		union value keys[KEY_COUNT];

		for (unsigned int i = depth + count_inlined(stacks->frames, start, function); i;
		     i--)
			frames_next(stacks->frames, &end);
		keys[KEY_STACK].text = text_cast(strndup(start, end - start));
		ret = keys[KEY_STACK].text ? hist_add_row(chains, keys, hist_entry_tally(entry)) :
					     -ENOMEM;
		text_free(keys[KEY_STACK].text);
	}
	hist_free(stacks->hist);
	stacks->hist = chains;
	return ret;
}

int row_stacks_get(const struct table *table, const struct row *row, unsigned int depth,
		   struct row_stacks *stacks)
{
	const struct hist_entry *entry;

	*stacks = (struct row_stacks){ .frames = hist_frames(table->dump->hist) };
	if (row_detail(row, DETAIL_STACKS, &stacks->hist) || (depth && shorten(stacks, row, depth)))
		return -ENOMEM;
	stacks->at = calloc(hist_size(stacks->hist) + 1, sizeof(void *));
	if (!stacks->at)
		return -ENOMEM;
	for (size_t cursor = 0; (entry = hist_next(stacks->hist, &cursor));) {
		if (!*packed(entry))
			continue;
		/* So that row_stack() cannot fail. A packed frame takes at least a byte. */
		if (!buffer_reserve(&stacks->text,
				    strlen(packed(entry)) * (stacks->frames->longest + 1)))
			return -ENOMEM;
		stacks->at[stacks->count++] = entry;
		tally_add(&stacks->without, hist_entry_tally(entry));
	}
	tally_scale(&stacks->without, -1);
	tally_add(&stacks->without, &row->tally);
	qsort_r(stacks->at, stacks->count, sizeof(void *), compare_stacks, (void *)stacks->frames);
	return 0;
}

struct stack_share row_stack(struct row_stacks *stacks, size_t index)
{
	char *end = stacks->text.bytes;

	for (const char *left = packed(stacks->at[index]); *left; *end++ = '\n')
		end = stpcpy(end, frames_next(stacks->frames, &left));
	*end = '\0';
	return (struct stack_share){ text_cast(stacks->text.bytes),
				     hist_entry_tally(stacks->at[index]) };
}

void row_stacks_release(struct row_stacks *stacks)
{
	free(stacks->at);
	hist_free(stacks->hist);
	buffer_release(&stacks->text);
}

const char *next_frame(const char **frames, size_t *length)
{
	const char *frame = *frames;

	*length = strcspn(frame, "\n");
	*frames += *length + (frame[*length] == '\n');
	return *frame ? frame : NULL;
}

static void add_frame(struct buffer *line, const char *frame, size_t length)
{
	char shorter[MAX_ABBREVIATION];
	size_t start = line->size;

	if (!buffer_add(line, frame, length) &&
	    text_chars(abbreviate(text_cast(line->bytes + start), WIDEST_CHAIN_FRAME, "...",
				  shorter)) == shorter) {
		line->size = start;
		buffer_add_string(line, shorter);
	}
}

int for_each_chain(const struct table *table, const struct row *row, size_t most,
		   double least_percent,
		   int (*visit)(void *ctx, const struct row *row, const struct text *line),
		   void *ctx)
{
	struct row_stacks chains;
	int ret = row_stacks_get(table, row, MAX_CHAIN_FRAMES, &chains);

	for (size_t i = 0; !ret && i < MIN(chains.count, most); i++) {
		struct stack_share chain = row_stack(&chains, i);
		double share = percent(chain.tally->cost, row->tally.cost);
		const char *left = text_chars(chain.frames), *frame;
		struct buffer line = { 0 };
		char start[24];
		size_t length;

		if (i && share < least_percent)
			break;
		buffer_add(&line, start, snprintf(start, sizeof(start), "|-%5.1f%%", share));
		for (int depth = 0; (frame = next_frame(&left, &length)); depth++) {
			buffer_add_string(&line, depth ? " <- " : "  ");
			add_frame(&line, frame, length);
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
		ret = row_stacks_get(table, row, 0, &stacks);
		for (size_t i = 0; i < stacks.count; i++) {
			struct stack_share stack = row_stack(&stacks, i);

			visit(ctx, row, &stack);
		}
		if (!tally_is_empty(&stacks.without))
			visit(ctx, row, &(struct stack_share){ only_frame(row), &stacks.without });
		row_stacks_release(&stacks);
	}
	return ret;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Folded stacks, as flame graph tools read them: "outermost;...;innermost COST". */
#include <inttypes.h>
#include <string.h>

#include "format/formats.h"
#include "view/stacks.h"

struct folder {
	FILE *out;
	const struct table *table;
	bool names_event; /* there are several, whose costs must not merge */
	bool in_line;
};

static void write_frame(struct folder *folder, const char *frame, size_t length)
{
	if (folder->in_line)
		fputc(';', folder->out);
	folder->in_line = true;
	/* An empty frame would be dropped, and a line that starts with # is a comment to some. */
	if (!length)
		fputs(NAME_UNKNOWN, folder->out);
	for (size_t i = 0; i < length; i++) {
		if (frame[i] == ';' || (frame[i] == '#' && !i))
			fprintf(folder->out, "\\x%02x", frame[i]);
		else
			fputc(frame[i], folder->out);
	}
}

static void write_name(struct folder *folder, const struct text *name)
{
	write_frame(folder, text_chars(name), strlen(text_chars(name)));
}

/* The stack names the function, and so makes its object redundant too. */
static void write_keys(struct folder *folder, const struct row *row)
{
	const struct field_list *fields = &folder->table->view->fields;
	unsigned int keys = row->keys;
	struct cell_text cell;

	if (keys & KEY_BIT(KEY_SYM))
		keys &= ~(KEY_BIT(KEY_SYM) | KEY_BIT(KEY_DSO));
	for (size_t i = 0; i < fields->count; i++)
		if (fields->at[i].kind == FIELD_KEY && keys & KEY_BIT(fields->at[i].index))
			write_name(folder, table_cell(folder->table, row, fields->at[i], &cell));
}

/* The format has one number a line, so a row's metrics ride on top of its stacks as frames. */
static void write_metrics(struct folder *folder, const struct row *row)
{
	const struct metrics *metrics = folder->table->view->metrics;

	for (size_t i = 0; i < metrics_count(metrics); i++) {
		struct cell_text cell;

		write_name(folder, metrics_column(metrics, i)->name);
		fprintf(folder->out, "=%s",
			text_chars(table_cell(folder->table, row, (struct field){ FIELD_METRIC, i },
					      &cell)));
	}
}

static void write_stack(void *ctx, const struct row *row, const struct stack_share *stack)
{
	struct folder *folder = ctx;
	const char *frames = text_chars(stack->frames), *end = frames + strlen(frames);
	char title[EVENT_TITLE_SIZE];

	folder->in_line = false;
	if (folder->names_event)
		write_name(folder, text_format(title, sizeof(title), "%s",
					       event_title(&folder->table->dump->event, title)));
	write_keys(folder, row);
	end -= end > frames && end[-1] == '\n';
	for (const char *before; (before = memrchr(frames, '\n', end - frames)); end = before)
		write_frame(folder, before + 1, end - before - 1);
	write_frame(folder, frames, end - frames);
	write_metrics(folder, row);
	fprintf(folder->out, " %.0f\n", stack->tally->cost);
}

static int write_table(void *ctx, struct table *table)
{
	struct folder *folder = ctx;
	uint64_t lost = counters_lost(table->dump->counters);
	uint64_t dropped = table->dump->counters[COUNTER_STACK_DROPPED];
	char title[EVENT_TITLE_SIZE];

	/* Their cost is unknown, so they cannot be a line. */
	if (lost)
		notice("%s: %" PRIu64
		       " samples were lost and are in no stack; --format text says why",
		       event_title(&table->dump->event, title), lost);
	if (dropped)
		notice("%s: the stacks of %" PRIu64
		       " samples were dropped for size; their cost is on lines without callers",
		       event_title(&table->dump->event, title), dropped);
	folder->table = table;
	return for_each_stack(table, write_stack, folder);
}

int folded_write(FILE *out, const struct view *view, const struct profile *profile)
{
	struct folder folder = { out, .names_event = count_shown(profile) > 1 };

	return for_each_table(view, profile, write_table, &folder);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/browser.h"

#include "tui/spare_keys.h"
#include "tui/terminal.h"
#include "util/text.h"
#include "view/listing_table.h"
#include "view/summary.h"

#define ROOMY_SCREEN 12 /* lines; a lower one gets one line for a message */
#define SUMMARY_SHARE 6 /* the summary may take one line in so many */
#define HINT "? help  q quit"

int browser_new(const struct browser_options *options, struct browser **out)
{
	struct browser *browser = calloc(1, sizeof(*browser));

	if (!browser)
		return -ENOMEM;
	browser->options = *options;
	browser->selection.original = options->view;
	browser->held_decay = 1;
	canvas_init(options->view->color);
	if (profile_new(options->profile->shape, &browser->held) || browser_rebuild(browser)) {
		browser_free(browser);
		return -ENOMEM;
	}
	*out = browser;
	return 0;
}

static void drop_tables(struct browser *browser)
{
	pane_clear(&browser->rows);
	pane_clear(&browser->code);
	table_free(browser->numbers);
	table_free(browser->table);
	browser->numbers = browser->table = NULL;
	browser->listing = NULL;
}

void browser_free(struct browser *browser)
{
	if (!browser)
		return;
	drop_tables(browser);
	pane_release(&browser->rows);
	pane_release(&browser->code);
	pane_release(&browser->help);
	folds_set_all(&browser->folds, false);
	selection_release(&browser->selection);
	profile_free(browser->held);
	free(browser);
}

struct pane *browser_pane(struct browser *browser)
{
	if (browser->helping)
		return &browser->help;
	return browser->annotating ? &browser->code : &browser->rows;
}

void browser_notify(struct browser *browser, const char *text)
{
	text_escape(text, TEXT_MESSAGE, browser->message, sizeof(browser->message));
}

static int stop_annotating(struct browser *browser, const char *reason)
{
	browser->annotating = false;
	browser_notify(browser, reason);
	return 0;
}

static int rebuild_code(struct browser *browser)
{
	const struct row *row = row_next(&browser->table->root);
	const struct listing *listing;

	while (row && row->id != browser->annotated_row)
		row = row_next(row);
	if (!row)
		return stop_annotating(browser, "That row has no samples now.");
	if (browser->options.annotate(browser->options.ctx, row, &browser->listing,
				      &browser->omitted))
		return -ENOMEM;
	if (!browser->listing)
		return stop_annotating(browser, "No instructions are known for that row.");
	listing = browser->listing;
	return listing_table_new(browser->options.listing_view, browser->table, listing, browser->hidden_groups, &browser->numbers) ?:
		       pane_show_listing(&browser->code, listing, browser->numbers);
}

int browser_rebuild(struct browser *browser)
{
	const struct profile *profile = browser->options.profile;
	struct table_options options = {
		.order = browser->ordered ? &browser->order : NULL,
		.hidden_groups = browser->hidden_groups,
		.filter = browser->filter,
		.zooms = browser->selection.zooms,
		.zoom_count = browser->selection.zoom_count,
	};
	int ret;

	drop_tables(browser);
	browser->options.limit(browser->options.ctx, browser->options.profile);
	if (!profile->count)
		return 0;
	for (size_t i = profile->count; !browser->event_chosen && i--;)
		if (dump_has_samples(&profile->dumps[i]))
			browser->event = i;
	ret = table_new(selection_view(&browser->selection), profile,
			&profile->dumps[browser->event], &options, &browser->table);
	ret = ret ?: pane_show_table(&browser->rows, browser->table, &browser->folds);
	return !ret && browser->annotating ? rebuild_code(browser) : ret;
}

int browser_catch_up(struct browser *browser)
{
	int ret = 0;

	if (browser->held->seconds > 0)
		ret = profile_fold(browser->options.profile, browser->held, browser->held_decay);
	profile_clear(browser->held);
	browser->held_decay = 1;
	return ret ?: browser_rebuild(browser);
}

static int drop_spare_keys(struct browser *browser, struct profile *interval)
{
	struct profile *profile = browser->options.profile;
	unsigned int drop, keys;
	int ret = spare_keys_review(profile, selection_keys(&browser->selection),
				    &browser->next_review, &drop);

	if (ret || !drop)
		return ret;
	drop_tables(browser);
	keys = profile->shape.keys & ~drop;
	return profile_set_keys(profile, keys)		     ?:
		       profile_set_keys(browser->held, keys) ?:
							       profile_set_keys(interval, keys);
}

int browser_add_interval(struct browser *browser, struct profile *interval)
{
	double decay = browser->options.decay;

	if (!browser->paused)
		return profile_fold(browser->options.profile, interval, decay) ?:
			       drop_spare_keys(browser, interval)	       ?:
			       browser_rebuild(browser);
	browser->held_decay *= decay;
	browser->options.limit(browser->options.ctx, browser->held);
	return profile_fold(browser->held, interval, decay);
}

/* Breaks @text between words. What does not fit in @lines is cut. Returns the lines used. */
static int draw_paragraph(char *text, int y, int lines)
{
	int used = 0;

	for (char *next; text; text = next) {
		struct pen pen = pen_start(y + used++, 0, A_NORMAL);
		char line[2048];

		next = used < lines && strlen(text) > (size_t)COLS ? memrchr(text, ' ', COLS + 1) :
								     NULL;
		if (next)
			*next++ = '\0';
		pen_cell(&pen, text_format(line, sizeof(line), "%s", text), COLS, true, A_NORMAL);
	}
	return used;
}

/* Returns the lines used, or -ENOMEM. */
static int draw_summary(const struct browser *browser)
{
	const struct table *table = browser->table;
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");

	if (!out)
		return -ENOMEM;
	if (browser->helping)
		fputs("Keys of memlens top", out);
	else if (!table)
		fputs(browser->options.live ? "Waiting for the first interval..." : "No samples.",
		      out);
	else if (browser->annotating)
		listing_write_title(out, table, browser->listing);
	else
		summary_write(out, table->profile, table->dump, table->view->keys);
	fclose(out);
	return draw_paragraph(text, 0, MAX(LINES / SUMMARY_SHARE, 1));
}

static PRINTF(3, 4) void draw_setting(struct pen *pen, const char *label, const char *format, ...)
{
	char value[2 * MAX_FILTER];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	pen_format(pen, A_NORMAL, "%s", label);
	pen_format(pen, A_BOLD, "%s", value);
	pen->x += 2;
}

/* A bucket's title does not tell its group, nor that cost orders the rows and not the share. */
static void draw_order(struct pen *pen, const struct column *column)
{
	struct field field = column->field;

	if (field.kind == FIELD_BUCKET)
		draw_setting(pen, "sort: ", "cost in %s.%s", group_descs[field.index].name,
			     group_descs[field.index].buckets[field.bucket].name);
	else
		draw_setting(pen, "sort: ", "%s", column->title.escaped);
}

static void draw_zooms(const struct browser *browser, struct pen *pen)
{
	const struct selection *selection = &browser->selection;
	const struct table *table = browser->table;

	if (table && selection->zoom_count)
		pen_format(pen, A_NORMAL, "%.1f%% of all: ",
			   percent(table->root.tally.cost, hist_total(table->dump->hist)->cost));
	for (size_t i = 0; i < selection->zoom_count; i++) {
		const struct condition *condition = selection->zooms[i].conditions;

		draw_setting(pen, "", "%s%s=%s", key_descs[condition->key].name,
			     condition->negated ? "!" : "", condition->pattern);
	}
}

static void draw_settings(const struct browser *browser, struct pen *pen)
{
	const struct table *table = browser->table;

	if (browser->paused)
		draw_setting(pen, "", "PAUSED");
	if (browser->options.profile->count > 1)
		draw_setting(pen, "event ", "%zu/%zu", browser->event + 1,
			     browser->options.profile->count);
	draw_zooms(browser, pen);
	if (browser->annotating && browser->omitted)
		draw_setting(pen, "the costliest function of ", "%zu", browser->omitted + 1);
	for (size_t i = 0; table && browser->ordered && i < table->column_count; i++)
		if (field_equal(table->columns[i].field, browser->order))
			draw_order(pen, &table->columns[i]);
	if (*browser->filter)
		draw_setting(pen, "filter: ", "%s", browser->filter);
	for_each_group (group, browser->hidden_groups)
		draw_setting(pen, "no ", "%s", group_descs[group].name);
}

static void draw_status(struct browser *browser)
{
	static const char *const prompts[] = {
		[PROMPT_FILTER] = "Filter (Enter keeps, Esc clears): ",
		[PROMPT_KEYS] = "Keys, as for -s: ",
		[PROMPT_WHERE] = "Keep KEY=GLOB or KEY!=GLOB: ",
	};
	struct pen pen = pen_start(LINES - 1, 0, A_REVERSE);

	if (browser->prompt) {
		pen_format(&pen, A_NORMAL, "%s", prompts[browser->prompt]);
		pen_format(&pen, A_BOLD, "%s", browser->typed);
		pen_text(&pen, TEXT("_"), A_NORMAL);
		return;
	}
	draw_settings(browser, &pen);
	if (browser_pane(browser)->left_out)
		draw_setting(&pen, "more columns: ", "Right");
	if (pen.x + (int)strlen(HINT) <= COLS)
		pen_cell(&pen,
			 browser_pane(browser) == &browser->rows ? TEXT(HINT) :
								   TEXT("? help  q back"),
			 COLS - pen.x, false, A_NORMAL);
}

int browser_draw(struct browser *browser)
{
	int top, bottom = LINES - 1;
	char message[MAX_MESSAGE];

	erase();
	top = draw_summary(browser);
	if (top < 0)
		return top;
	if (browser->message[0]) {
		int lines =
			LINES >= ROOMY_SCREEN && strlen(browser->message) > (size_t)COLS ? 2 : 1;

		bottom -= lines;
		draw_paragraph(memcpy(message, browser->message, sizeof(message)), bottom, lines);
	}
	pane_draw(browser_pane(browser), top, bottom, browser->style,
		  browser->ordered && !browser->annotating ? &browser->order : NULL);
	draw_status(browser);
	terminal_refresh();
	return 0;
}

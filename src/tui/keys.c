// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One table drives both what each key does and the help screen. */
#include "tui/keys.h"

#include <limits.h>
#include <string.h>

#include "tui/terminal.h"

#define SCROLL_COLUMNS 8
#define SCREEN_CHROME 8 /* the lines around a pane's items, at most */
#define FAR_AWAY (INT_MAX / 2)
#define ESCAPE 0x1b
#define DELETE 0x7f
#define CONTROL(letter) ((letter) - '@')

/* The screens on which a key works. */
enum { ON_ROWS = BIT(0), ON_CODE = BIT(1), ON_HELP = BIT(2), ON_DATA = 3, ON_ALL = 7 };

static int move_lines(struct browser *browser, int lines)
{
	pane_move(browser_pane(browser), lines);
	return 0;
}

static int move_pages(struct browser *browser, int pages)
{
	return move_lines(browser, pages * MAX(LINES - SCREEN_CHROME, 1));
}

static int move_sideways(struct browser *browser, int columns)
{
	browser_pane(browser)->scroll += columns;
	return 0;
}

static int next_order(struct browser *browser, int step)
{
	const struct table *table = browser->table;
	size_t at = 0;

	if (!table || !table->column_count)
		return 0;
	for (size_t i = 0; browser->ordered && i < table->column_count; i++)
		if (field_equal(table->columns[i].field, browser->order))
			at = i;
	browser->order =
		table->columns[(at + table->column_count + step) % table->column_count].field;
	browser->ordered = true;
	pane_move(&browser->rows, -FAR_AWAY);
	return browser_rebuild(browser);
}

static int next_event(struct browser *browser, int step)
{
	size_t count = browser->options.profile->count;

	if (count < 2) {
		browser_notify(browser, "There is no other event.");
		return 0;
	}
	browser->event = (browser->event + count + step) % count;
	browser->event_chosen = true;
	return browser_rebuild(browser);
}

/* The row at the cursor or, on a line of callers, the row that they lead to. */
static const struct row *select_row(struct pane *pane)
{
	while (pane->cursor && pane->count && !pane_selected(pane)->row)
		pane_move(pane, -1);
	return pane->count ? pane_selected(pane)->row : NULL;
}

static int fold_row(struct browser *browser, int unused)
{
	const struct row *row = select_row(&browser->rows);

	return row ? folds_toggle(&browser->folds, row->id) ?: browser_rebuild(browser) : 0;
}

static int fold_all(struct browser *browser, int folded)
{
	const struct row *row = select_row(&browser->rows);

	while (folded && row && row->depth > 1) {
		row = row->parent;
		browser->rows.cursor_id = row->id;
	}
	folds_set_all(&browser->folds, folded);
	return browser_rebuild(browser);
}

static int toggle_group(struct browser *browser, int group)
{
	if (browser->table && !(browser->table->dump->event.measured & GROUP_BIT(group))) {
		snprintf(browser->message, sizeof(browser->message),
			 "This event does not measure %s.", group_descs[group].name);
		return 0;
	}
	browser->hidden_groups ^= GROUP_BIT(group);
	return browser_rebuild(browser);
}

static int toggle_bars(struct browser *browser, int unused)
{
	bool bars = browser->style == GRID_AUTO ? browser_pane(browser)->bars :
						  browser->style == GRID_BARS;

	browser->style = bars ? GRID_NUMBERS : GRID_BARS;
	return 0;
}

static int start_typing(struct browser *browser, int prompt)
{
	browser->prompt = prompt;
	strcpy(browser->typed, prompt == PROMPT_FILTER ? browser->filter : "");
	return 0;
}

static unsigned int available_keys(const struct browser *browser)
{
	return browser->options.profile->shape.keys;
}

/* Shows what a change of the selection came to: other rows, or why not. */
static int show_selection(struct browser *browser, int result, const struct error *err)
{
	unsigned int keys = selection_view(&browser->selection)->keys;
	struct field order = browser->order;

	if (result) {
		browser_notify(browser, err->text);
		return result == -ENOMEM ? result : 0;
	}
	if (order.kind == FIELD_KEY ?
		    !(keys & KEY_BIT(order.index)) :
		    field_descs[order.kind].of_line && !(keys & KEY_BIT(KEY_CACHELINE)))
		browser->ordered = false;
	pane_release(&browser->rows);
	return browser_rebuild(browser);
}

static int next_grouping(struct browser *browser, int unused)
{
	struct error err;

	return show_selection(
		browser, selection_cycle(&browser->selection, available_keys(browser), &err), &err);
}

static int toggle_nesting(struct browser *browser, int unused)
{
	struct error err;

	return show_selection(browser, selection_toggle_nesting(&browser->selection, &err), &err);
}

static int zoom(struct browser *browser, int key)
{
	const struct row *row = select_row(&browser->rows);
	struct error err;

	if (!row)
		return 0;
	return show_selection(
		browser,
		selection_zoom(&browser->selection, row, key, available_keys(browser), &err), &err);
}

static bool is_live(struct browser *browser)
{
	if (!browser->options.live)
		browser_notify(browser,
			       "A file does not change: there is nothing to pause or zero.");
	return browser->options.live;
}

static int toggle_pause(struct browser *browser, int unused)
{
	if (!is_live(browser))
		return 0;
	browser->paused = !browser->paused;
	return browser->paused ? 0 : browser_catch_up(browser);
}

static int zero(struct browser *browser, int unused)
{
	if (!is_live(browser))
		return 0;
	profile_clear(browser->options.profile);
	profile_clear(browser->held);
	return browser_catch_up(browser);
}

/* Orders instructions by descending cost, then by address. */
static bool is_hotter(const struct item *a, const struct item *b)
{
	return a->row->tally.cost != b->row->tally.cost ? a->row->tally.cost > b->row->tally.cost :
							  a < b;
}

/* The hottest instruction below @bound, or of all if that is NULL. */
static const struct item *hottest_below(const struct pane *pane, const struct item *bound)
{
	const struct item *best = NULL;

	for (const struct item *item = pane->items; item < pane->items + pane->count; item++)
		if (item->row && (!bound || is_hotter(bound, item)) &&
		    (!best || is_hotter(item, best)))
			best = item;
	return best;
}

static int next_hottest(struct browser *browser, int restart)
{
	struct pane *pane = &browser->code;
	const struct item *from = pane_selected(pane), *to;

	if (!from)
		return 0;
	to = hottest_below(pane, restart || !from->row ? NULL : from) ?: hottest_below(pane, NULL);
	if (to)
		pane_move(pane, (to - pane->items) - (long)pane->cursor);
	return 0;
}

static int annotate(struct browser *browser, int unused)
{
	const struct row *row = select_row(&browser->rows);

	if (!row)
		return 0;
	browser->annotated_row = row->id;
	browser->annotating = browser->event_chosen = true;
	pane_release(&browser->code);
	return browser_rebuild(browser) ?: next_hottest(browser, true);
}

static int describe_keys(struct pane *pane);

static int toggle_help(struct browser *browser, int unused)
{
	browser->helping = !browser->helping;
	return browser->help.count ? 0 : describe_keys(&browser->help);
}

static int go_back(struct browser *browser, int may_quit)
{
	if (browser->helping)
		browser->helping = false;
	else if (browser->annotating)
		browser->annotating = false;
	else if (may_quit)
		browser->done = true;
	else if (*browser->filter)
		browser->filter[0] = '\0';
	else
		selection_widen(&browser->selection);
	return browser_rebuild(browser);
}

static int repaint(struct browser *browser, int unused)
{
	clearok(curscr, true);
	return 0;
}

static const struct binding {
	int keys[4];
	unsigned int screens;
	int (*act)(struct browser *browser, int argument);
	int argument;
	const char *label, *help; /* NULL where the entry before says it */
} bindings[] = {
	{ { KEY_UP, 'k' }, ON_ALL, move_lines, -1, "Up Down, k j", "move by a line" },
	{ { KEY_DOWN, 'j' }, ON_ALL, move_lines, 1 },
	{ { KEY_PPAGE }, ON_ALL, move_pages, -1, "PgUp PgDn", "move by a page" },
	{ { KEY_NPAGE }, ON_ALL, move_pages, 1 },
	{ { KEY_HOME, 'g' }, ON_ALL, move_lines, -FAR_AWAY, "Home End, g G", "go to either end" },
	{ { KEY_END, 'G' }, ON_ALL, move_lines, FAR_AWAY },
	{ { KEY_LEFT, 'h' },
	  ON_ALL,
	  move_sideways,
	  -SCROLL_COLUMNS,
	  "Left Right, h l",
	  "scroll sideways, and show names that were cut" },
	{ { KEY_RIGHT, 'l' }, ON_ALL, move_sideways, SCROLL_COLUMNS },
	{ { '<' }, ON_ROWS, next_order, -1, "< >, s", "sort by the previous or next column" },
	{ { '>', 's' }, ON_ROWS, next_order, 1 },
	{ { '\t', 'e' }, ON_DATA, next_event, 1, "Tab, e", "switch to the next event" },
	{ { KEY_BTAB }, ON_DATA, next_event, -1 },
	{ { ' ' }, ON_ROWS, fold_row, 0, "Space", "fold or unfold the row (with -H or -g)" },
	{ { '-' }, ON_ROWS, fold_all, true, "- +", "fold or unfold all rows" },
	{ { '+', '=' }, ON_ROWS, fold_all, false },
	{ { '1' },
	  ON_DATA,
	  toggle_group,
	  GROUP_OP,
	  "1 to 7",
	  "toggle a group: op, cache, memory, snoop, dtlb, level, pattern" },
	{ { '2' }, ON_DATA, toggle_group, GROUP_CACHE },
	{ { '3' }, ON_DATA, toggle_group, GROUP_MEMORY },
	{ { '4' }, ON_DATA, toggle_group, GROUP_SNOOP },
	{ { '5' }, ON_DATA, toggle_group, GROUP_DTLB },
	{ { '6' }, ON_DATA, toggle_group, GROUP_LEVEL },
	{ { '7' }, ON_DATA, toggle_group, GROUP_PATTERN },
	{ { 'b' }, ON_DATA, toggle_bars, 0, "b", "show groups as bars or as numbers" },
	{ { '/' }, ON_ROWS, start_typing, PROMPT_FILTER, "/", "filter rows by text" },
	{ { 'w' }, ON_ROWS, start_typing, PROMPT_WHERE, "w", "filter by a key, as --where does" },
	{ { 'P' },
	  ON_ROWS,
	  zoom,
	  KEY_PID,
	  "P T C",
	  "zoom into the row's process, thread or container" },
	{ { 'T' }, ON_ROWS, zoom, KEY_TID },
	{ { 'C' }, ON_ROWS, zoom, KEY_CONTAINER },
	{ { 'r' },
	  ON_ROWS,
	  next_grouping,
	  0,
	  "r",
	  "regroup by process, thread, container, object, function" },
	{ { 'R' }, ON_ROWS, start_typing, PROMPT_KEYS, "R", "regroup by keys that you type" },
	{ { 'H' }, ON_ROWS, toggle_nesting, 0, "H", "nest the keys, or show them side by side" },
	{ { 'p' }, ON_DATA, toggle_pause, 0, "p", "pause or resume the display; sampling goes on" },
	{ { 'z' }, ON_DATA, zero, 0, "z", "zero all counts" },
	{ { '\n', '\r', KEY_ENTER, 'a' },
	  ON_ROWS,
	  annotate,
	  0,
	  "Enter, a",
	  "annotate the row's costliest function" },
	{ { 'n' }, ON_CODE, next_hottest, false, "n", "there: go to the next hottest instruction" },
	{ { '?', KEY_F(1) }, ON_ALL, toggle_help, 0, "?", "show or hide this help" },
	{ { ESCAPE }, ON_ALL, go_back, false, "Esc", "go back, clear the filter, or zoom out" },
	{ { 'q', 'Q' }, ON_ALL, go_back, true, "q", "go back, or quit" },
	{ { CONTROL('L') }, ON_ALL, repaint, 0, "Ctrl-L", "draw the screen again" },
};

static int describe_keys(struct pane *pane)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(bindings); i++) {
		char text[128];

		if (!bindings[i].label)
			continue;
		snprintf(text, sizeof(text), "  %-17s %s", bindings[i].label, bindings[i].help);
		ret = pane_add(pane, (struct item){ 0 }, text);
	}
	return ret;
}

/* Keys come as bytes, so text in any script is UTF-8 by the time it is whole. */
static void edit_line(char line[MAX_FILTER], int key)
{
	size_t length = strlen(line);

	if (key == ESCAPE || key == CONTROL('U')) {
		length = 0;
	} else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		while (length && (line[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < MAX_FILTER) {
		line[length++] = (char)key;
	}
	line[length] = '\0';
}

/* The filter follows each key. The other prompts wait for Enter. */
static int type(struct browser *browser, int key)
{
	bool entered = key == '\n' || key == '\r' || key == KEY_ENTER;
	enum prompt prompt = browser->prompt;
	struct error err;

	edit_line(browser->typed, key);
	if (entered || key == ESCAPE)
		browser->prompt = PROMPT_NONE;
	if (prompt == PROMPT_FILTER) {
		strcpy(browser->filter, browser->typed);
		pane_move(&browser->rows, -FAR_AWAY);
		return browser_rebuild(browser);
	}
	if (!entered || (prompt == PROMPT_WHERE && !*browser->typed))
		return 0;
	return show_selection(
		browser,
		(prompt == PROMPT_KEYS ? selection_regroup : selection_narrow)(
			&browser->selection, browser->typed, available_keys(browser), &err),
		&err);
}

static int press(struct browser *browser, int key)
{
	unsigned int screen = browser->annotating ? ON_CODE : ON_ROWS;

	browser->message[0] = '\0';
	if (browser->prompt)
		return type(browser, key);
	for (const struct binding *binding = bindings; binding < bindings + ARRAY_SIZE(bindings);
	     binding++)
		for (size_t i = 0; i < ARRAY_SIZE(binding->keys) && binding->keys[i]; i++)
			if (binding->keys[i] == key &&
			    (binding->screens & (browser->helping ? ON_HELP : screen)))
				return binding->act(browser, binding->argument);
	return 0;
}

/* Sampling and signals get their turn in between, however much is pasted. */
#define MAX_KEYS_AT_ONCE 1024

int keys_read(struct browser *browser)
{
	int key, ret = 0, left = MAX_KEYS_AT_ONCE;

	while (!ret && !browser->done && left-- && (key = terminal_read_key()) != ERR)
		if (key != KEY_RESIZE)
			ret = press(browser, key);
	return ret;
}

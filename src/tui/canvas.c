// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#define NCURSES_WIDECHAR 1
#include "tui/canvas.h"

#include <math.h>
#include <unistr.h>
#include <wchar.h>

#include "util/text.h"

/* Colour pairs: each colour as ink, then each as a background. */
#define COLOR_COUNT 8
#define INK(color) (1 + (color))
#define FILL(color) (1 + COLOR_COUNT + (color))

/* Within a group, green is cheap and red is dear. What says nothing has no colour. */
static const struct bar_desc {
	const char *letters;
	short colors[MAX_BUCKETS];
} bar_descs[GROUP_COUNT] = {
	[GROUP_OP] = { "LSBPX-.",
		       { COLOR_CYAN, COLOR_YELLOW, COLOR_MAGENTA, COLOR_GREEN, COLOR_RED } },
	[GROUP_CACHE] = { "1234bBP.",
			  { COLOR_GREEN, COLOR_CYAN, COLOR_YELLOW, COLOR_MAGENTA, COLOR_WHITE,
			    COLOR_BLUE, COLOR_RED } },
	[GROUP_MEMORY] = { "RrMUCIP.",
			   { COLOR_YELLOW, COLOR_RED, COLOR_GREEN, COLOR_WHITE, COLOR_MAGENTA,
			     COLOR_BLUE, COLOR_CYAN } },
	[GROUP_SNOOP] = { "hHm.", { COLOR_GREEN, COLOR_RED, COLOR_CYAN } },
	[GROUP_DTLB] = { "12hM.", { COLOR_GREEN, COLOR_CYAN, COLOR_BLUE, COLOR_RED } },
	[GROUP_LEVEL] = { "cRP-.", { COLOR_GREEN, COLOR_YELLOW, COLOR_RED } },
	[GROUP_PATTERN] = { "=sSrC-.",
			    { COLOR_GREEN, COLOR_CYAN, COLOR_YELLOW, COLOR_MAGENTA, COLOR_RED } },
};

void canvas_init(bool color)
{
	short background;

	if (!color || !has_colors() || start_color() == ERR)
		return;
	background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	for (short i = 0; i < COLOR_COUNT; i++) {
		init_pair(INK(i), i, background);
		init_pair(FILL(i), i == COLOR_BLUE ? COLOR_WHITE : COLOR_BLACK, i);
	}
}

static attr_t pair_or(int pair, attr_t plain)
{
	return pair < COLOR_PAIRS ? (attr_t)COLOR_PAIR(pair) : plain;
}

attr_t heat_style(enum heat heat)
{
	if (heat == HEAT_HOT)
		return pair_or(INK(COLOR_RED), A_BOLD);
	return heat == HEAT_WARM ? pair_or(INK(COLOR_GREEN), A_NORMAL) : A_NORMAL;
}

attr_t source_style(void)
{
	return pair_or(INK(COLOR_CYAN), A_NORMAL);
}

struct pen pen_start(int y, int scroll, attr_t base)
{
	mvhline(y, 0, ' ' | base, COLS);
	return (struct pen){ y, -scroll, base };
}

/* Writes the characters that fit before column @end. */
static void write_until(struct pen *pen, const struct text *text, int end, attr_t style)
{
	const uint8_t *at = (const uint8_t *)text_chars(text);
	ucs4_t c;

	attrset(pen->base | style);
	while ((at = u8_next(&c, at))) {
		/* The locale may not know the character, or not be UTF-8 at all. */
		wchar_t wide = wcwidth((wchar_t)c) < 0 ? L'?' : (wchar_t)c;
		int width = wcwidth(wide);

		if (pen->x + width > end)
			break;
		if (pen->x >= !width && pen->x + MAX(width, 1) <= COLS)
			mvaddnwstr(pen->y, pen->x, &wide, 1);
		pen->x += width;
	}
	attrset(A_NORMAL);
}

/* On the selected line, which is in reverse video, an ink would turn into a background. */
static attr_t text_style(const struct pen *pen, attr_t style)
{
	return pen->base & A_REVERSE ? style & ~A_COLOR : style;
}

void pen_text(struct pen *pen, const struct text *text, attr_t style)
{
	write_until(pen, text, INT32_MAX, text_style(pen, style));
}

void pen_format(struct pen *pen, attr_t style, const char *format, ...)
{
	char raw[1024], buf[sizeof(raw)];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	pen_text(pen, text_escape(raw, TEXT_MESSAGE, buf, sizeof(buf)), style);
}

void pen_cell(struct pen *pen, const struct text *text, int width, bool left, attr_t style)
{
	int end = pen->x + width, spare = width - (int)display_width(text);

	if (spare > 0 && !left)
		pen->x += spare;
	write_until(pen, text, spare < 0 ? end - 1 : end, text_style(pen, style));
	if (spare < 0)
		pen_text(pen, TEXT("~"), style);
	pen->x = end;
}

void pen_letter(struct pen *pen, enum group group, unsigned int bucket)
{
	const struct bar_desc *desc = &bar_descs[group];
	short color = desc->colors[bucket];
	attr_t style = color == COLOR_BLACK ? pen->base : pair_or(FILL(color), pen->base);

	if (pen->x >= 0 && pen->x < COLS)
		mvaddch(pen->y, pen->x, desc->letters[bucket] | style);
	pen->x++;
}

void pen_bar(struct pen *pen, const struct tally *tally, enum group group, int width)
{
	int start = pen->x;
	double sum = 0;

	/* Rounding the running sum makes the parts fill the bar exactly. */
	for (unsigned int i = 0; tally->cost > 0 && i < group_descs[group].count; i++) {
		sum += tally->bucket[group][i];
		while (pen->x < start + MIN(lround(sum / tally->cost * width), width))
			pen_letter(pen, group, i);
	}
	pen->x = start + width;
}

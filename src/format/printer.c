// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/printer.h"

#include "view/abbreviate.h"

#define ELLIPSIS "..."

static void print_bytes(struct printer *printer, const char *text, size_t size)
{
	for (; size && printer->blanks; printer->blanks--)
		fputc_unlocked(' ', printer->out);
	fwrite_unlocked(text, 1, size, printer->out);
}

void print(struct printer *printer, const char *text)
{
	print_bytes(printer, text, strlen(text));
}

void repeat(struct printer *printer, const char *text, unsigned int times)
{
	while (times--)
		print(printer, text);
}

void end_line(struct printer *printer)
{
	printer->blanks = 0;
	print(printer, "\n");
}

/* Paths differ at either end. */
static void print_without_middle(struct printer *printer, const struct text *text,
				 unsigned int width)
{
	unsigned int room = width - strlen(ELLIPSIS), left = display_width(text), head;
	const char *at = text_chars(text);

	head = display_advance(&at, room / 2);
	print_bytes(printer, text_chars(text), at - text_chars(text));
	print(printer, ELLIPSIS);
	left -= head;
	left -= display_advance(&at, left - (room - head));
	if (left > room - head)
		left -= display_advance(&at, 2);
	print(printer, at);
	printer->blanks += room - head - left;
}

void print_shortened(struct printer *printer, const struct text *text, unsigned int width)
{
	char buf[MAX_ABBREVIATION];

	text = abbreviate(text, width, ELLIPSIS, buf);
	if (display_width(text) > width) {
		print_without_middle(printer, text, width);
		return;
	}
	print(printer, text_chars(text));
	printer->blanks += width - display_width(text);
}

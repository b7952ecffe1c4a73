// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_first_label(const struct buffer *page)
{
	return !page->size || page->bytes[page->size - 1] == '{';
}

void page_label(struct buffer *page, const char *name, const struct text *text)
{
	const char *value = text_chars(text);

	if (!is_first_label(page))
		buffer_add_string(page, ",");
	buffer_add_string(page, name);
	buffer_add_string(page, "=\"");
	for (;;) {
		size_t plain = strcspn(value, "\\\"\n");

		buffer_add(page, value, plain);
		value += plain;
		if (!*value)
			break;
		buffer_add(page, (char[]){ '\\', *value == '\n' ? 'n' : *value }, 2);
		value++;
	}
	buffer_add_string(page, "\"");
}

void page_label_word(struct buffer *page, const char *name, const char *word)
{
	char buf[64];

	page_label(page, name, text_escape(word, TEXT_MESSAGE, buf, sizeof(buf)));
}

void page_family(struct buffer *page, const struct family *family)
{
	const char *type = family->type == FAMILY_COUNTER ? "counter" : "gauge";
	const char *parts[] = { "# HELP ", family->name, " ", family->help, "\n",
				"# TYPE ", family->name, " ", type,	    "\n" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		buffer_add_string(page, parts[i]);
}

void page_start(struct buffer *page, const struct family *family, const char *labels)
{
	buffer_add_string(page, family->name);
	buffer_add_string(page, "{");
	buffer_add_string(page, labels);
}

void page_value(struct buffer *page, double value)
{
	char text[40];

	if (page->size && is_first_label(page))
		page->size--;
	else
		buffer_add_string(page, "}");
	/* Nearly all are whole, and those print several times as fast. */
	if (value >= 0 && value < 0x1p63 && value == (double)(int64_t)value)
		snprintf(text, sizeof(text), " %" PRId64 "\n", (int64_t)value);
	else
		snprintf(text, sizeof(text), " %.15g\n", value);
	buffer_add_string(page, text);
}

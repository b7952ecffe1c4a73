// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/array.h"

/* Not a memory stream: that loses text in silence when it cannot grow. */
static void add_bytes(struct page *page, const char *bytes, size_t size)
{
	if (page->failed ||
	    array_reserve(&page->bytes, &page->capacity, page->size + size + 1, 1)) {
		page->failed = true;
		return;
	}
	memcpy(page->bytes + page->size, bytes, size);
	page->size += size;
}

void page_add(struct page *page, const char *text)
{
	add_bytes(page, text, strlen(text));
}

static bool is_first_label(const struct page *page)
{
	return !page->size || page->bytes[page->size - 1] == '{';
}

void page_label(struct page *page, const char *name, const struct text *text)
{
	const char *value = text_chars(text);

	if (!is_first_label(page))
		page_add(page, ",");
	page_add(page, name);
	page_add(page, "=\"");
	for (;;) {
		size_t plain = strcspn(value, "\\\"\n");

		add_bytes(page, value, plain);
		value += plain;
		if (!*value)
			break;
		add_bytes(page, (char[]){ '\\', *value == '\n' ? 'n' : *value }, 2);
		value++;
	}
	page_add(page, "\"");
}

void page_label_word(struct page *page, const char *name, const char *word)
{
	char buf[64];

	page_label(page, name, text_escape(word, TEXT_MESSAGE, buf, sizeof(buf)));
}

void page_family(struct page *page, const struct family *family)
{
	const char *parts[] = { "# HELP ", family->name, " ", family->help, "\n",
				"# TYPE ", family->name, " ", family->type, "\n" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		page_add(page, parts[i]);
}

void page_start(struct page *page, const struct family *family, const char *labels)
{
	page_add(page, family->name);
	page_add(page, "{");
	page_add(page, labels);
}

void page_value(struct page *page, double value)
{
	char text[40];

	if (page->size && is_first_label(page))
		page->size--;
	else
		page_add(page, "}");
	/* Nearly all are whole, and those print several times as fast. */
	if (value >= 0 && value < 0x1p63 && value == (double)(int64_t)value)
		snprintf(text, sizeof(text), " %" PRId64 "\n", (int64_t)value);
	else
		snprintf(text, sizeof(text), " %.15g\n", value);
	page_add(page, text);
}

const char *page_string(struct page *page)
{
	add_bytes(page, "", 1);
	return page->failed ? NULL : page->bytes;
}

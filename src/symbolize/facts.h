/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is taken from DWARF, in a flat form that a child process can hand over. */
#pragma once

#include <string.h>

#include "util/base.h"

#define MAX_FACTS (1 << 20)
#define MAX_FACT_TEXT (4 << 20)

struct fact {
	uint64_t start, size;
	uint32_t text; /* a position in the list's text; 0 is the empty string */
	uint32_t number;
};

/* As the child writes it. */
struct fact_sheet {
	bool complete;
	uint32_t count, text_size;
	char text[MAX_FACT_TEXT];
	struct fact items[MAX_FACTS];
};

/* As the parent keeps it. */
struct facts {
	size_t count, text_size;
	const char *text;
	struct fact items[];
};

/* NULL if the sheet is full. */
static inline struct fact *sheet_add(struct fact_sheet *sheet, struct fact fact)
{
	if (sheet->count == MAX_FACTS)
		return NULL;
	sheet->items[sheet->count] = fact;
	return &sheet->items[sheet->count++];
}

/* Returns the position of the copy; 0 for NULL, or if there is no room. */
static inline uint32_t sheet_add_text(struct fact_sheet *sheet, const char *text)
{
	size_t at = sheet->text_size + 1, size = text ? strlen(text) : 0;

	if (!size || at + size >= MAX_FACT_TEXT)
		return 0;
	memcpy(sheet->text + at, text, size + 1);
	sheet->text_size = at + size;
	return at;
}

static inline const char *fact_text(const struct facts *facts, const struct fact *fact)
{
	return fact->text < facts->text_size ? facts->text + fact->text : "";
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Text in Prometheus's exposition format. */
#pragma once

#include "util/text.h"

/* All zero is an empty page. Once it has failed to grow, it takes no more. */
struct page {
	char *bytes; /* from malloc(), not ended by NUL */
	size_t size, capacity;
	bool failed;
};

struct family {
	const char *name, *type, *help;
};

void page_add(struct page *page, const char *text);

/* Adds name="value", behind a comma unless it is the first on the page or in its braces. */
void page_label(struct page *page, const char *name, const struct text *text);

void page_label_word(struct page *page, const char *name, const char *word); /* one of our own */

void page_family(struct page *page, const struct family *family);

/* A sample is its start, then any further labels, then its value. @labels is ready text. */
void page_start(struct page *page, const struct family *family, const char *labels);
void page_value(struct page *page, double value);

/* Ends a page of labels with NUL, and returns it; NULL if it failed. */
const char *page_string(struct page *page);

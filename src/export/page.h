/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Text in Prometheus's exposition format. */
#pragma once

#include "util/buffer.h"
#include "util/text.h"

enum family_type { FAMILY_COUNTER, FAMILY_GAUGE };

struct family {
	const char *name;
	enum family_type type;
	const char *help;
};

/* Adds name="value", behind a comma unless it is the first on the page or in its braces. */
void page_label(struct buffer *page, const char *name, const struct text *text);

void page_label_word(struct buffer *page, const char *name, const char *word); /* one of our own */

void page_family(struct buffer *page, const struct family *family);

/* A sample is its start, then any further labels, then its value. @labels is ready text. */
void page_start(struct buffer *page, const struct family *family, const char *labels);
void page_value(struct buffer *page, double value);

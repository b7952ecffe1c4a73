// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct text *listing_format_line(const struct listing *listing,
				       const struct listing_line *line, char *buf, size_t size)
{
	int digits = snprintf(NULL, 0, "%" PRIx64, listing->end - 1);
	const char *gap = line->text ? "  " : "", *text = text_chars(line->text) ?: "";

	if (line->inlined)
		return text_format(buf, size, "%s:%u%s%s  [inlined %.*s%s%s]",
				   basename(text_chars(line->file)), line->number, gap, text,
				   (int)strcspn(text_chars(line->inlined), "\n"),
				   text_chars(line->inlined), line->app_line ? ", for " : "",
				   text_chars(line->app_line) ?: "");
	if (line->kind == LINE_SOURCE)
		return text_format(buf, size, "%s:%u%s%s", basename(text_chars(line->file)),
				   line->number, gap, text);
	if (line->kind == LINE_GAP)
		return text_format(buf, size, "  ... %" PRIu64 " bytes without samples",
				   line->size);
	if (line->address == ADDRESS_UNKNOWN)
		return TEXT("  " NAME_UNKNOWN);
	return text_format(buf, size, "%c %*" PRIx64 ":%s%s", line->jumped_to ? '>' : ' ', digits,
			   line->address, gap, text);
}

const struct listing_line *listing_source(const struct listing_line *line)
{
	if (!line->has_source)
		return NULL;
	while (line->kind != LINE_SOURCE)
		line--;
	return line;
}

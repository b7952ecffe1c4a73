// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model/sample.h"

void listing_clear(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		text_free(listing->lines[i].text);
		text_free(listing->lines[i].file);
		text_free(listing->lines[i].type);
		text_free(listing->lines[i].inlined);
		text_free(listing->lines[i].app_line);
	}
	free(listing->lines);
	free(listing->tallies);
	listing->lines = NULL;
	listing->tallies = NULL;
	listing->count = listing->capacity = 0;
}

static const struct text *format_layout_line(const struct listing_line *line, char *buf,
					     size_t size)
{
	uint64_t first = line->address / CACHELINE_BYTES;
	uint64_t last = (line->address + MAX(line->size, 1) - 1) / CACHELINE_BYTES;
	char span[64] = "";

	if (line->kind == LINE_BOUNDARY)
		return text_format(buf, size,
				   "------ cache line %" PRIu64 " starts at %" PRIu64 " ------",
				   first, line->address);
	if (line->kind == LINE_HOLE)
		return text_format(buf, size, "%6" PRIu64 " %6" PRIu64 "  (hole)", line->address,
				   line->size);
	if (last > first)
		snprintf(span, sizeof(span), "  (cache lines %" PRIu64 " to %" PRIu64 ")", first,
			 last);
	return text_format(buf, size, "%6" PRIu64 " %6" PRIu64 "  %s%s%s%s", line->address,
			   line->size, text_chars(line->text), *text_chars(line->type) ? ": " : "",
			   text_chars(line->type), span);
}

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
	if (listing->is_layout)
		return format_layout_line(line, buf, size);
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

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

char *listing_format_line(const struct listing *listing, const struct listing_line *line, char *buf,
			  size_t size)
{
	int digits = snprintf(NULL, 0, "%" PRIx64, listing->end - 1);

	if (line->kind == LINE_SOURCE)
		snprintf(buf, size, "%s:%u%s%s", basename(line->file), line->number,
			 line->text ? "  " : "", line->text ?: "");
	else if (line->kind == LINE_GAP)
		snprintf(buf, size, "  ... %" PRIu64 " bytes without samples", line->size);
	else if (line->address == ADDRESS_UNKNOWN)
		snprintf(buf, size, "  " NAME_UNKNOWN);
	else
		snprintf(buf, size, "%c %*" PRIx64 ":%s%s", line->jumped_to ? '>' : ' ', digits,
			 line->address, line->text ? "  " : "", line->text ?: "");
	return buf;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/width.h"

#include <limits.h>
#include <unistr.h>
#include <uniwidth.h>

#include "util/base.h"

unsigned int display_advance(const char **text, unsigned int width)
{
	const uint8_t *at = (const uint8_t *)*text;
	unsigned int used = 0;

	while (*at) {
		ucs4_t c = *at;
		int length = c < 0x80 ? 1 : u8_strmbtouc(&c, at);
		int more = c < 0x80 ? 1 : uc_width(c, "UTF-8");

		if (used + MAX(more, 0) > width)
			break;
		used += MAX(more, 0);
		at += MAX(length, 1);
	}
	*text = (const char *)at;
	return used;
}

unsigned int display_width(const struct text *text)
{
	return display_advance(&(const char *){ text_chars(text) }, UINT_MAX);
}

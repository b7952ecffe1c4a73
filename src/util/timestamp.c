// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "util/parse.h"

static const char *parse_time_of_day(const char *text, struct tm *tm, uint64_t *fraction)
{
	text = strptime(text, "%H:%M", tm);
	if (text && *text == ':')
		text = strptime(text, ":%S", tm);
	if (text && (*text == '.' || *text == ',') && isdigit((unsigned char)text[1]))
		for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++text);
		     unit /= 10)
			*fraction += (*text - '0') * unit;
	return text;
}

int timestamp_parse(const char *text, uint64_t *ns)
{
	struct tm tm = { .tm_isdst = -1 }, zone = { 0 }, normal;
	uint64_t fraction = 0;
	time_t seconds;
	bool local;

	text = strptime(text, "%Y-%m-%d", &tm);
	normal = tm;
	timegm(&normal);
	if (!text || tm.tm_year < 0 || normal.tm_mday != tm.tm_mday)
		return -EINVAL;
	if (*text && strchr("Tt ", *text))
		text = parse_time_of_day(text + 1, &tm, &fraction);
	if (!text)
		return -EINVAL;
	local = !*text;
	if (!local && strcasecmp(text, "z") && strcasecmp(text, " UTC")) {
		text = strptime(text, "%z", &zone);
		if (!text || *text)
			return -EINVAL;
	}
	seconds = local ? mktime(&tm) : timegm(&tm) - zone.tm_gmtoff;
	/* Clamped, since people write the year 9999 for "no limit". */
	*ns = MIN((uint64_t)MAX(seconds, 0), INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND +
	      fraction;
	return 0;
}

int timestamp_parse_relative(const char *text, uint64_t now, uint64_t *ns)
{
	char span[64];
	size_t length = snprintf(span, sizeof(span), "%s", text + (*text == '-'));
	uint64_t ago = 0;

	if (!timestamp_parse(text, ns)) {
		*ns = MAX(*ns, 1);
		return 0;
	}
	if (!length || length >= sizeof(span))
		return -EINVAL;
	if (length > 4 && !strcmp(span + length - 4, " ago"))
		span[length -= 4] = '\0';
	/* A bare number could be seconds, a year or a Unix time. */
	if (strcmp(text, "now") &&
	    (!isalpha((unsigned char)span[length - 1]) || parse_duration(span, &ago)))
		return -EINVAL;
	*ns = ago < now ? now - ago : 1;
	return 0;
}

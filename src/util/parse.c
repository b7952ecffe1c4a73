// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define BLANKS " \t\r\n"
/* Leaves room to add two parsed values, or one to the clock, without wrapping. */
#define LARGEST_SCALED 0x1p62

struct unit {
	const char *name;
	double scale;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static int take_count(const char **text, uint64_t *count)
{
	const char *at = skip_blanks(*text);
	char *end;

	if (!isdigit((unsigned char)*at))
		return -EINVAL;
	errno = 0;
	*count = strtoull(at, &end, strncasecmp(at, "0x", 2) ? 10 : 16);
	*text = skip_blanks(end);
	return errno ? -ERANGE : 0;
}

static int take_real(const char **text, double *value)
{
	const char *at = skip_blanks(*text);
	char *end;

	if (!isdigit((unsigned char)*at) && *at != '.')
		return -EINVAL;
	*value = strtod(at, &end);
	*text = skip_blanks(end);
	if (end == at)
		return -EINVAL;
	return *value < LARGEST_SCALED ? 0 : -ERANGE;
}

/* Adds a number with one of @units, which end in a NULL name, to *@sum. */
static int take_scaled(const char **text, const struct unit *units, double *sum)
{
	size_t size = 0;
	double value;
	int ret = take_real(text, &value);

	if (ret)
		return ret;
	while (isalpha((unsigned char)(*text)[size]))
		size++;
	for (; units->name; units++) {
		if (strlen(units->name) == size && !strncasecmp(units->name, *text, size)) {
			*text = skip_blanks(*text + size);
			*sum += value * units->scale;
			return *sum < LARGEST_SCALED ? 0 : -ERANGE;
		}
	}
	return -EINVAL;
}

int parse_count(const char *text, uint64_t *count)
{
	uint64_t value;
	int ret = take_count(&text, &value);

	if (ret || *text)
		return ret ?: -EINVAL;
	*count = value;
	return 0;
}

int parse_fraction(const char *text, double *value)
{
	double above, below = 1;
	int ret = take_real(&text, &above);

	if (!ret && *text == '/') {
		text++;
		ret = take_real(&text, &below);
	}
	if (ret || *text || below == 0)
		return ret ?: -EINVAL;
	*value = above / below;
	return 0;
}

int parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "", 1e9 },	  { "us", 1e3 },     { "ms", 1e6 },   { "s", 1e9 },
		{ "sec", 1e9 },	  { "m", 60e9 },     { "min", 60e9 }, { "h", 3600e9 },
		{ "d", 86400e9 }, { "w", 604800e9 }, { NULL, 0 },
	};
	double sum = 0.5; /* rounds to the nearest */
	int ret;

	/* Only a unit may be followed by another number: "1h30m" is fine, "1.2.3" is not. */
	for (const char *at = text;;) {
		const char *start = at;

		ret = take_scaled(&at, units, &sum);
		if (ret)
			return ret;
		if (!*at)
			break;
		if (start + strspn(start, "0123456789." BLANKS) >= at)
			return -EINVAL;
	}
	*ns = (uint64_t)sum;
	return 0;
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "b", 1 },	     { "k", 0x1p10 }, { "kb", 0x1p10 },
		{ "ki", 0x1p10 }, { "kib", 0x1p10 }, { "m", 0x1p20 }, { "mb", 0x1p20 },
		{ "mi", 0x1p20 }, { "mib", 0x1p20 }, { "g", 0x1p30 }, { "gb", 0x1p30 },
		{ "gi", 0x1p30 }, { "gib", 0x1p30 }, { NULL, 0 },
	};
	double sum = 0;
	int ret = take_scaled(&text, units, &sum);

	if (ret || *text)
		return ret ?: -EINVAL;
	*bytes = (uint64_t)sum;
	return 0;
}

int parse_cpu_set(const char *text, struct cpu_set *set)
{
	struct cpu_set found = { 0 };

	for (text = skip_blanks(text); *text; text += *text == ',') {
		uint64_t first = 0, last;
		int ret = take_count(&text, &first);

		last = first;
		if (!ret && *text == '-') {
			text++;
			ret = take_count(&text, &last);
		}
		if (ret || last < first || (*text && *text != ','))
			return ret ?: -EINVAL;
		if (last >= MAX_CPUS)
			return -ERANGE;
		for (; first <= last; first++)
			found.words[first / 64] |= 1ULL << (first % 64);
	}
	*set = found;
	return 0;
}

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

char *timestamp_format(uint64_t ns, char buf[TIME_TEXT_SIZE])
{
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	struct tm utc;

	buf[0] = '\0';
	if (ns && gmtime_r(&seconds, &utc))
		strftime(buf, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &utc);
	return buf;
}

/* A time of day, @days after the date that @now has in the zone which it names, or else here. */
static int parse_on_day(const char *text, uint64_t now, int days, uint64_t *ns)
{
	struct tm date = { 0 }, zone = { 0 };
	uint64_t fraction = 0;
	const char *end = parse_time_of_day(text, &date, &fraction);
	time_t seconds = (time_t)(now / NS_PER_SECOND);
	char whole[96];

	if (!end)
		return -EINVAL;
	if (*end && strptime(end, "%z", &zone))
		seconds += zone.tm_gmtoff;
	(*end ? gmtime_r : localtime_r)(&seconds, &date);
	date.tm_mday += days;
	timegm(&date);
	snprintf(whole, sizeof(whole), "%d-%d-%d %s", date.tm_year + 1900, date.tm_mon + 1,
		 date.tm_mday, text);
	return timestamp_parse(whole, ns);
}

/* A time that names its day, by a date or by a word. */
static int parse_dated(const char *text, uint64_t now, uint64_t *ns)
{
	static const char *const days_ago[] = { "today", "yesterday" };

	for (size_t i = 0; i < ARRAY_SIZE(days_ago); i++) {
		size_t length = strlen(days_ago[i]);

		if (!strncasecmp(text, days_ago[i], length))
			return parse_on_day(text[length] ? text + length : "00:00", now, -(int)i,
					    ns);
	}
	return timestamp_parse(text, ns);
}

int timestamp_parse_relative(const char *text, uint64_t now, uint64_t *ns)
{
	char span[64];
	size_t length = snprintf(span, sizeof(span), "%s", text + (*text == '-'));
	uint64_t ago = 0;

	if (!parse_dated(text, now, ns) || !parse_on_day(text, now, 0, ns)) {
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

/* What follows the time of day in @text. */
static const char *zone_of(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon ? colon + strspn(colon, "0123456789:.,") : "";
}

int timestamp_parse_end(const char *start, const char *text, uint64_t now, uint64_t *ns)
{
	char zoned[64];
	uint64_t start_ns;

	if (!isdigit((unsigned char)*text) || !strchr(text, ':') ||
	    snprintf(zoned, sizeof(zoned), "%s%s", text, *zone_of(text) ? "" : zone_of(start)) >=
		    (int)sizeof(zoned))
		return timestamp_parse_relative(text, now, ns);
	if (parse_dated(start, now, &start_ns) || parse_on_day(zoned, start_ns, 0, ns))
		return timestamp_parse_relative(zoned, now, ns);
	return *ns > start_ns ? 0 : parse_on_day(zoned, start_ns, 1, ns);
}

char *copy_trimmed(const char *text, size_t size)
{
	for (; size && strchr(BLANKS, *text); size--)
		text++;
	while (size && strchr(BLANKS, text[size - 1]))
		size--;
	return strndup(text, size);
}

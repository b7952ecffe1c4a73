// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/time_range.h"

#include <inttypes.h>

#include "util/parse.h"
#include "util/text.h"

static int refuse_time(const char *option, const char *text, struct error *err)
{
	return fail_usage(
		err,
		"%s: '%s' is not a time; write 14:00 for today, 'yesterday 14:00', '2026-12-22 14:00' for local time, 2026-12-22T14:00:00Z, or 2h for two hours ago",
		option, text);
}

static bool is_backwards(const struct time_range *range)
{
	return range->until_ns && range->since_ns > range->until_ns;
}

int time_range_from_limits(const char *since, const char *until, uint64_t now,
			   struct time_range *range, struct error *err)
{
	*range = (struct time_range){ "--since and --until" };
	if (since && timestamp_parse_relative(since, now, &range->since_ns))
		return refuse_time("--since", since, err);
	if (until && timestamp_parse_relative(until, now, &range->until_ns))
		return refuse_time("--until", until, err);
	if (is_backwards(range))
		return fail_usage(
			err,
			"--since %s is later than --until %s; swap them, or name the day, as in 'yesterday 23:00'",
			since, until);
	return 0;
}

static int parse_ends(const char *from, const char *to, uint64_t now, struct time_range *range,
		      struct error *err)
{
	if (*from && timestamp_parse_relative(from, now, &range->since_ns))
		return refuse_time(range->options, from, err);
	if (*to && timestamp_parse_end(from, to, now, &range->until_ns))
		return refuse_time(range->options, to, err);
	if (is_backwards(range))
		return fail_usage(
			err,
			"%s: %s is later than %s; swap them, or name the day, as in 'yesterday 23:00..01:00'",
			range->options, from, to);
	return 0;
}

int time_range_from_window(const char *option, const char *text, uint64_t now,
			   struct time_range *range, struct error *err)
{
	const char *dots = strstr(text, ".."), *rest = dots + strspn(dots, ".");
	char *from = copy_trimmed(text, dots - text), *to = copy_trimmed(rest, strlen(rest));
	int result;

	*range = (struct time_range){ option };
	result = from && to ? parse_ends(from, to, now, range, err) : fail_memory(err);
	free(from);
	free(to);
	return result;
}

bool time_ranges_overlap(const struct time_range *a, const struct time_range *b)
{
	return MAX(a->since_ns, b->since_ns) <
	       MIN(a->until_ns ?: UINT64_MAX, b->until_ns ?: UINT64_MAX);
}

void time_range_notice_empty(const struct time_range *range, uint64_t dumps)
{
	char since[TIME_TEXT_SIZE], until[TIME_TEXT_SIZE];

	notice("none of the %" PRIu64
	       " dumps lies within %s, taken as %s..%s; a time such as 14:00 is today's and local, and 14:00Z is UTC, as in the tables",
	       dumps, range->options, timestamp_format(range->since_ns, since),
	       timestamp_format(range->until_ns, until));
}

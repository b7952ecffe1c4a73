// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/quanta.h"

#include <inttypes.h>
#include <time.h>

#include "util/parse.h"

#define MAX_CHOSEN_QUANTA 60

#define SECOND 1000ULL
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

/* In milliseconds. Each divides the next, so no row is ever split. */
static const uint64_t lengths[] = { 1,		10,	     50,	  100,	       500,
				    SECOND,	5 * SECOND,  10 * SECOND, 30 * SECOND, MINUTE,
				    5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR,	       3 * HOUR,
				    6 * HOUR,	12 * HOUR,   24 * HOUR };

void quanta_clear(struct quanta *quanta)
{
	hashset_clear(&quanta->seconds, free);
	*quanta = (struct quanta){ quanta->length };
}

const struct text *quanta_name(struct quanta *quanta, uint64_t ns)
{
	uint64_t start = ns && quanta->length ? ns - ns % quanta->length : 0;
	time_t seconds = (time_t)(start / NS_PER_SECOND);
	char *name = quanta->name.escaped;
	bool dated = start >= FIRST_DATE_NS;
	struct tm utc;

	if (!start)
		return TEXT(NAME_UNKNOWN);
	if (start == quanta->named)
		return text_in(quanta->name);
	quanta->named = start;
	if (dated)
		strftime(name, QUANTUM_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
	else
		text_format(name, QUANTUM_TEXT_SIZE, "%" PRId64, (int64_t)seconds);
	if (quanta->length % NS_PER_SECOND)
		text_format(name, QUANTUM_TEXT_SIZE, "%s.%03u", name,
			    (unsigned int)(start % NS_PER_SECOND / NS_PER_MS));
	return text_format(name, QUANTUM_TEXT_SIZE, "%s%s", name, dated ? "Z" : "");
}

uint64_t quantum_start(const struct text *name)
{
	uint64_t ns;

	if (!timestamp_parse(text_chars(name), &ns))
		return ns;
	return parse_duration(text_chars(name), &ns) ? 0 :
						       (ns + NS_PER_MS / 2) / NS_PER_MS * NS_PER_MS;
}

static int requantize(void *quanta, union value values[KEY_COUNT], const struct tally *tally)
{
	values[KEY_TIME].text = quanta_name(quanta, quantum_start(values[KEY_TIME].text));
	return 1;
}

int quanta_merge(struct quanta *quanta, struct hist *into, const struct hist *from)
{
	hist_add_rest(into, hist_rest(from));
	return hist_merge_rows(into, from, requantize, quanta);
}

uint64_t quanta_extend(struct quanta *quanta, uint64_t ns, uint64_t shortest, unsigned int most)
{
	size_t step = 0;

	quanta->first = MIN(quanta->first ?: ns, ns);
	quanta->last = MAX(quanta->last, ns);
	shortest = MAX(shortest, (quanta->last - quanta->first) / (most ?: MAX_CHOSEN_QUANTA));
	while (step + 1 < ARRAY_SIZE(lengths) && lengths[step] * NS_PER_MS < shortest)
		step++;
	return MAX(lengths[step] * NS_PER_MS, quanta->length);
}

/* Host 0 stands for the one that was sampled longest. */
static uint64_t hash_cover(size_t event, uint64_t host, uint64_t start)
{
	const uint64_t parts[] = { event, host, start };

	return hash_bytes(parts, sizeof(parts), 0);
}

int quanta_cover(struct quanta *quanta, size_t event, uint64_t host, uint64_t ns, double seconds)
{
	uint64_t start = ns - ns % quanta->length;
	double *own = hashset_get(&quanta->seconds, hash_cover(event, host, start), NULL, NULL,
				  sizeof(*own));
	double *longest = hashset_get(&quanta->seconds, hash_cover(event, 0, start), NULL, NULL,
				      sizeof(*longest));

	if (!own || !longest)
		return -ENOMEM;
	*own += seconds;
	*longest = MAX(*longest, *own);
	return 0;
}

double quanta_covered(const struct quanta *quanta, size_t event, uint64_t start)
{
	const double *seconds =
		hashset_find(&quanta->seconds, hash_cover(event, 0, start), NULL, NULL);

	return seconds ? *seconds : 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/summary.h"

#include <inttypes.h>
#include <math.h>

#include "util/parse.h"

static void write_losses(FILE *out, const uint64_t *counters)
{
	const char *before = " (";

	fprintf(out, ", %" PRIu64 " lost", counters_lost(counters));
	for (int i = 0; i < COUNTER_COUNT; i++) {
		if (counter_descs[i].lost && counters[i]) {
			fprintf(out, "%s%s %" PRIu64, before, counter_descs[i].name, counters[i]);
			before = ", ";
		}
	}
	if (counters_lost(counters))
		fputc(')', out);
}

static void write_unmeasured(FILE *out, const struct event *event, unsigned int keys)
{
	const char *before = "; not measured: ";

	for_each_group (group, ~event->measured) {
		fprintf(out, "%s%s", before, group_descs[group].name);
		before = ", ";
	}
	if (!(keys & KEY_BIT(KEY_CACHELINE)))
		return;
	if (event_evidence(event) == EVIDENCE_NONE)
		fprintf(out, "%ssharing", before);
	else if (event_evidence(event) == EVIDENCE_INFERRED)
		fprintf(out, "; sharing is %sinferred from timing",
			event->measured & GROUP_BIT(GROUP_PATTERN) ? "probed, or else " : "");
	else
		fprintf(out, "; sharing is judged by %s",
			event_evidence(event) == EVIDENCE_PEER ? "peer snoops" : "HitM");
}

double summary_level_share(const struct dump *dump)
{
	const struct tally *total = hist_total(dump->hist);

	return percent(total->cost - total->bucket[GROUP_LEVEL][SERVED_OTHER], total->cost) / 100;
}

static void write_level(FILE *out, const struct dump *dump)
{
	const struct tally *total = hist_total(dump->hist);
	const double *level = total->bucket[GROUP_LEVEL];
	/* Time that belongs to no access is known without a probe. */
	bool any = level[SERVED_CACHE] || level[SERVED_RAM] || level[SERVED_PEER];

	if (dump->event.measured & GROUP_BIT(GROUP_PATTERN))
		fprintf(out, "; level probed for %.0f%% of the cost",
			any ? 100 * summary_level_share(dump) : 0);
}

/* Counters fade in whole numbers and rows do not, so a share can come out a little high. */
static double share(uint64_t part, double whole)
{
	return fmin(percent((double)part, whole), 100);
}

/* The largest is enough for one line; JSON has them all. */
static void write_main_cause(FILE *out, const struct unnamed_objects *objects, double samples)
{
	const struct unnamed_object *object, *largest = NULL;
	int main_cause = 0;

	for (size_t cursor = 0; (object = hashset_next(&objects->set, &cursor));) {
		for (int cause = 0; cause < UNNAMED_CAUSES; cause++) {
			if (object->samples[cause] > (largest ? largest->samples[main_cause] : 0)) {
				largest = object;
				main_cause = cause;
			}
		}
	}
	if (largest)
		fprintf(out, " (%.1f%% as %s %s)",
			fmin(percent(largest->samples[main_cause], samples), 100),
			text_chars(largest->dso), unnamed_descs[main_cause].text);
}

static void write_caveats(FILE *out, const struct dump *dump, double samples)
{
	const uint64_t *counters = dump->counters;
	static const struct {
		enum counter counter;
		const char *text;
	} counts[] = {
		{ COUNTER_OVERFLOW, "samples in [overflow]" },
		{ COUNTER_SIDEBAND, "sideband records lost" },
		{ COUNTER_NOT_MEMORY, "samples were no memory operation" },
		{ COUNTER_STACK_CUT, "stacks cut" },
		{ COUNTER_STACK_INCOMPLETE, "stacks incomplete" },
		{ COUNTER_STACK_LOST, "stacks lost" },
		{ COUNTER_STACK_DROPPED, "stacks dropped for size" },
		{ COUNTER_EVICTED, "samples evicted from their rows to save memory" },
	};

	if (counters[COUNTER_UNNAMED]) {
		fprintf(out, "; %.1f%% of samples unnamed",
			share(counters[COUNTER_UNNAMED], samples));
		write_main_cause(out, &dump->objects, samples);
	}
	if (counters[COUNTER_ACCESSES])
		fprintf(out, "; %.1f%% of data addresses resolved",
			share(counters[COUNTER_ADDRESSED], (double)counters[COUNTER_ACCESSES]));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (counters[counts[i].counter])
			fprintf(out, "; %" PRIu64 " %s", counters[counts[i].counter],
				counts[i].text);
	if (counters[COUNTER_RUNNING_NS] < counters[COUNTER_ENABLED_NS])
		fprintf(out, "; multiplexed: ran %.1f%% of the time, cost is scaled",
			share(counters[COUNTER_RUNNING_NS], (double)counters[COUNTER_ENABLED_NS]));
}

static void write_conditions(FILE *out, const struct where *where)
{
	for (size_t i = 0; where && i < where->count; i++) {
		const struct condition *condition = &where->conditions[i];
		char text[256];

		text_format(text, sizeof(text), "%s%s=%s", key_descs[condition->key].name,
			    condition->negated ? "!" : "", condition->pattern);
		fprintf(out, "%s%s", i ? ", " : "; where ", text);
	}
}

void summary_write(FILE *out, const struct profile *profile, const struct dump *dump,
		   unsigned int keys)
{
	double samples = hist_total(dump->hist)->samples, seconds = dump_seconds(profile, dump);
	char when[TIME_TEXT_SIZE], title[EVENT_TITLE_SIZE];

	if (*timestamp_format(profile->end_ns, when))
		fprintf(out, "%s ", when);
	fprintf(out, "source %s, event %s: %.0f samples", dump->event.source.escaped,
		event_title(&dump->event, title), round(samples));
	if (profile->faded)
		fputs(" (decayed sum)", out);
	else if (seconds > 0)
		fprintf(out, " in %.*f s", seconds < 1 ? 3 : 1, seconds);
	write_losses(out, dump->counters);
	write_conditions(out, profile->shape.where);
	if (keys & KEY_BIT(KEY_TIME) && profile->quanta.length)
		fprintf(out, "; time quantum %.10g s",
			(double)profile->quanta.length / NS_PER_SECOND);
	write_level(out, dump);
	write_unmeasured(out, &dump->event, keys);
	write_caveats(out, dump, samples);
	if (profile->cpus_missing)
		fprintf(out, "; %u of %u CPUs not sampled", profile->cpus_missing,
			profile->cpus + profile->cpus_missing);
}

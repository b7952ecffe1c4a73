// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/exporter.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/series.h"
#include "export/server.h"
#include "export/usage_series.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/sysfile.h"
#include "util/text.h"

#define DEFAULT_LABELS "comm,cgroup,container,pod"
#define OWN_LABELS "source,event,pmu,group,bucket,cause,kind"
#define DEFAULT_MAX_SERIES 5000
/* Series outlast their workload by enough for any usual scrape to see their last value. */
#define STALE_INTERVALS 30
#define MIN_STALE_SECONDS 60.0
#define UNHEALTHY_INTERVALS 3
#define UNHEALTHY_SLACK_NS (5 * NS_PER_SECOND)

struct exporter {
	struct server *server;
	struct series_budget budget;
	struct buffer tags, build_labels;
	struct series *events;
	size_t count, capacity;
	struct usage_series usage;
	struct exporter_status status;
	unsigned int cpus, cpus_missing;
	uint64_t intervals, failures;
	uint64_t start_ns; /* wall clock */
};

/* A family with one sample and no label. */
struct figure {
	struct family family;
	double value; /* NaN leaves it out */
};

static int parse_labels(const char *list, unsigned int *keys, struct error *err)
{
	for (const char *at = list; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
		char name[64];
		int key;

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(at, ", "), at);
		key = key_find(name);
		if (key == KEY_TIME)
			return fail_usage(
				err, "--labels: every series has times already; leave out 'time'");
		if (key < 0)
			return fail_usage(
				err,
				"--labels: unknown key '%s'; did you mean '%s'? See `memlens list keys`",
				name, key_nearest(name));
		*keys |= KEY_BIT(key);
	}
	return 0;
}

/* Two labels of one name would make Prometheus refuse the whole page. */
static int spell_tags(struct exporter *exporter, const struct tags *tags, struct error *err)
{
	unsigned int keys = exporter->budget.keys;

	keys |= keys & WORKLOAD_KEYS ? WORKLOAD_KEYS : 0;
	buffer_add_string(&exporter->tags, "");
	for (size_t i = 0; tags && i < tags->count; i++) {
		const struct tag *tag = &tags->at[i];
		int key = key_find(tag->name);

		if (word_in(OWN_LABELS, tag->name) || (key >= 0 && (keys & KEY_BIT(key))))
			return fail_usage(
				err,
				"--tag: /metrics has a label '%s' already; choose another name",
				tag->name);
		page_label(&exporter->tags, tag->name, text_in(tag->value));
		if (strcmp(tag->name, "version"))
			page_label(&exporter->build_labels, tag->name, text_in(tag->value));
	}
	page_label_word(&exporter->build_labels, "version", VERSION);
	exporter->budget.tags = exporter->tags.bytes;
	return exporter->tags.failed || exporter->build_labels.failed ? fail_memory(err) : 0;
}

int exporter_new(const struct exporter_options *options, struct exporter **out, struct error *err)
{
	uint64_t interval = options->interval_ns;
	const struct server_options server = {
		.address = options->listen,
		.stale_ns = interval ? UNHEALTHY_INTERVALS * interval + UNHEALTHY_SLACK_NS : 0,
		.profiles = options->serve_profiles,
	};
	struct exporter *exporter = calloc(1, sizeof(*exporter));
	int ret;

	if (!exporter)
		return fail_memory(err);
	exporter->start_ns = clock_ns(CLOCK_REALTIME);
	exporter->budget.limit = options->max_series ?: DEFAULT_MAX_SERIES;
	exporter->budget.min_samples = options->min_samples;
	exporter->budget.stale_seconds =
		MAX(MIN_STALE_SECONDS, STALE_INTERVALS * (double)interval / NS_PER_SECOND);
	ret = parse_labels(options->labels ?: DEFAULT_LABELS, &exporter->budget.keys, err) ?:
		      spell_tags(exporter, options->tags, err) ?:
		      server_new(&server, &exporter->server, err);
	if (ret) {
		exporter_free(exporter);
		return ret;
	}
	*out = exporter;
	return 0;
}

void exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	server_free(exporter->server);
	for (size_t i = 0; i < exporter->count; i++)
		series_release(&exporter->events[i]);
	usage_series_release(&exporter->usage);
	buffer_release(&exporter->tags);
	buffer_release(&exporter->build_labels);
	free(exporter->events);
	free(exporter);
}

unsigned int exporter_keys(const struct exporter *exporter)
{
	return exporter->budget.keys;
}

unsigned int exporter_port(const struct exporter *exporter)
{
	return server_port(exporter->server);
}

struct mailbox *exporter_mailbox(const struct exporter *exporter)
{
	return server_mailbox(exporter->server);
}

static void print_samples(const struct exporter *exporter, struct buffer *page)
{
	static const struct family family = {
		"memlens_samples_total", FAMILY_COUNTER,
		"Samples counted, of all workloads that there have been."
	};

	page_family(page, &family);
	for (size_t i = 0; i < exporter->count; i++) {
		page_start(page, &family, exporter->events[i].labels);
		page_value(page, exporter->events[i].total.samples);
	}
}

static void print_counters(const struct exporter *exporter, bool lost, struct buffer *page)
{
	static const struct family families[] = {
		[true] = { "memlens_lost_samples_total", FAMILY_COUNTER,
			   "Samples that are in no series." },
		[false] = { "memlens_quality_total", FAMILY_COUNTER,
			    "Counts that tell how good the samples are, such as those without a name." },
	};

	page_family(page, &families[lost]);
	for (size_t i = 0; i < exporter->count; i++) {
		for (int counter = 0; counter < COUNTER_COUNT; counter++) {
			if (counter_descs[counter].lost != lost)
				continue;
			page_start(page, &families[lost], exporter->events[i].labels);
			page_label_word(page, lost ? "cause" : "kind", counter_descs[counter].name);
			page_value(page, (double)exporter->events[i].counters[counter]);
		}
	}
}

static void print_measured(const struct exporter *exporter, struct buffer *page)
{
	static const struct family family = {
		"memlens_group_measured", FAMILY_GAUGE,
		"1 if the event measures the group. Other groups have no series of cost."
	};

	page_family(page, &family);
	for (size_t i = 0; i < exporter->count; i++) {
		for (int group = 0; group < GROUP_COUNT; group++) {
			page_start(page, &family, exporter->events[i].labels);
			page_label_word(page, "group", group_descs[group].name);
			page_value(page, !!(exporter->events[i].event.measured & GROUP_BIT(group)));
		}
	}
}

static double resident_bytes(void)
{
	char text[256], *second;

	if (sysfile_read(text, sizeof(text), "/proc/self/statm") || !(second = strchr(text, ' ')))
		return NAN;
	return (double)strtoull(second, NULL, 10) * getpagesize();
}

static void print_figures(const struct exporter *exporter, struct buffer *page)
{
	static const struct family build = { "memlens_build_info", FAMILY_GAUGE,
					     "The version, as a label." };
	const struct exporter_status *status = &exporter->status;
	bool known = exporter->count;
	/* clang-format off */
	const struct figure figures[] = {
		{ { "memlens_intervals_total", FAMILY_COUNTER, "Intervals finished." },
		  exporter->intervals },
		{ { "memlens_dumps_dropped_total", FAMILY_COUNTER, "Dumps that could not be written." },
		  status->dumps_dropped },
		{ { "memlens_dumps_waiting", FAMILY_GAUGE, "Dumps of earlier intervals not yet written." },
		  status->dumps_waiting },
		{ { "memlens_export_failures_total", FAMILY_COUNTER,
		    "Updates of these metrics that were late or incomplete for want of memory." },
		  exporter->failures },
		{ { "memlens_series_reserved", FAMILY_GAUGE, "Series set aside for present workloads." },
		  exporter->budget.used },
		{ { "memlens_series_limit", FAMILY_GAUGE, "The value of --max-series." },
		  exporter->budget.limit },
		{ { "memlens_sampling_frequency_hertz", FAMILY_GAUGE,
		    "Samples a second aimed at on each CPU. Absent with a fixed period." },
		  status->freq ?: NAN },
		{ { "memlens_cpus_sampled", FAMILY_GAUGE, "CPUs that are sampled." },
		  known ? exporter->cpus : NAN },
		{ { "memlens_cpus_missing", FAMILY_GAUGE, "CPUs that are wanted but not sampled." },
		  known ? exporter->cpus_missing : NAN },
		{ { "memlens_map_memory_bytes", FAMILY_GAUGE, "Kernel memory held by BPF maps." },
		  known ? status->map_bytes : NAN },
		{ { "process_resident_memory_bytes", FAMILY_GAUGE, "Resident memory of the agent." },
		  resident_bytes() },
		{ { "process_cpu_seconds_total", FAMILY_COUNTER, "User and system time of the agent." },
		  (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND },
		{ { "process_start_time_seconds", FAMILY_GAUGE, "When the agent started, in Unix time." },
		  (double)exporter->start_ns / NS_PER_SECOND },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		if (isnan(figures[i].value))
			continue;
		page_family(page, &figures[i].family);
		page_start(page, &figures[i].family, exporter->tags.bytes);
		page_value(page, figures[i].value);
	}
	page_family(page, &build);
	page_start(page, &build, exporter->build_labels.bytes);
	page_value(page, 1);
}

/* The page is made here, so that the server's thread touches nothing that sampling uses. */
static int publish(struct exporter *exporter)
{
	struct buffer page = { 0 };
	int ret;

	series_print(exporter->events, exporter->count, &page);
	usage_series_print(&exporter->usage, &page);
	print_samples(exporter, &page);
	print_counters(exporter, true, &page);
	print_counters(exporter, false, &page);
	print_measured(exporter, &page);
	print_figures(exporter, &page);
	ret = page.failed ? -ENOMEM : 0;
	mailbox_put_page(exporter_mailbox(exporter), &page);
	return ret;
}

int exporter_start(struct exporter *exporter, struct error *err)
{
	return publish(exporter) ? fail_memory(err) : server_start(exporter->server, err);
}

/* The index in .events, added if new, or -ENOMEM. */
static ssize_t find_series(struct exporter *exporter, const struct event *event)
{
	struct series *series;

	for (size_t i = 0; i < exporter->count; i++)
		if (event_equal(&exporter->events[i].event, event))
			return (ssize_t)i;
	if (array_reserve(&exporter->events, &exporter->capacity, exporter->count + 1,
			  sizeof(*series)))
		return -ENOMEM;
	series = &exporter->events[exporter->count];
	if (series_init(series, event, &exporter->budget)) {
		series_release(series);
		return -ENOMEM;
	}
	return (ssize_t)exporter->count++;
}

void exporter_add(struct exporter *exporter, const struct profile *profile,
		  const struct exporter_status *status)
{
	exporter->status = *status;
	mailbox_set_trouble(exporter_mailbox(exporter),
			    status->log_late ? "dumps are waiting for the log\n" : NULL);
	exporter->cpus = profile->cpus;
	exporter->cpus_missing = profile->cpus_missing;
	exporter->intervals += !status->mid_interval;
	exporter->budget.clock += profile->seconds;
	/* Every event's rest has its place in the budget before any workload. */
	for (size_t i = 0; i < profile->count; i++)
		find_series(exporter, &profile->dumps[i].event);
	if ((exporter->budget.keys & WORKLOAD_KEYS) &&
	    !usage_series_add(&exporter->usage, profile, &exporter->budget))
		exporter->failures++;
	for (size_t i = 0; i < profile->count; i++) {
		ssize_t index = find_series(exporter, &profile->dumps[i].event);

		if (index >= 0)
			series_add(&exporter->events[index], &profile->dumps[i], &exporter->budget);
		else
			exporter->failures++;
	}
	if (publish(exporter))
		exporter->failures++;
}

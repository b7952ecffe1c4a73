// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/option_table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "collect/bpf/sources.h"
#include "util/array.h"
#include "util/parse.h"
#include "util/text.h"

#define AT(field) offsetof(struct options, field)
#define UNLIMITED 0x1p62

const struct options option_defaults = {
	.agent.sampler = { .sources = BIT(SOURCE_AUTO),
			   .ldlat = DEFAULT_LDLAT,
			   .map_size = DEFAULT_MAP_SIZE,
			   .weigh = true,
			   .probe = true },
	.view = { .top = -1, .percent_limit = -1 },
	.output = { .rotate_keep = 5 },
	.decay = 7.0 / 8,
	.agent.max_cpu = -1,
	.agent.max_memory = DEFAULT_MAX_MEMORY,
};

static int check_range(const struct option_use *use, double value)
{
	return value >= use->desc->min && value <= use->desc->max ? 0 : -ERANGE;
}

/* Each of the two is a list of words. */
static int choose(const struct option_use *use, const char *no, const char *yes)
{
	const char *text = use->text ?: "1";

	*(bool *)use->field = word_in(yes, text);
	return word_in(yes, text) || word_in(no, text) ? 0 : -EINVAL;
}

static int as_switch(const struct option_use *use)
{
	return choose(use, "0,false,no,off", "1,true,yes,on");
}

static int as_weight(const struct option_use *use)
{
	return choose(use, "count", "latency");
}

static int as_probe(const struct option_use *use)
{
	return choose(use, "off", "auto");
}

static int as_breakdown(const struct option_use *use)
{
	return choose(use, "row", "total");
}

static int as_text(const struct option_use *use)
{
	*(const char **)use->field = use->text;
	return *use->text ? 0 : -EINVAL;
}

/* The limit is on the name as dumps hold it. */
static int as_host(const struct option_use *use)
{
	char escaped[2 * MAX_HOST_NAME];

	if (strlen(text_chars(text_escape(use->text, TEXT_NAME, escaped, sizeof(escaped)))) >=
	    MAX_HOST_NAME)
		return -ERANGE;
	return as_text(use);
}

static int as_tag(const struct option_use *use)
{
	/* Not -EINVAL, for which its message would be replaced by a vaguer one. */
	return tags_add(use->field, use->text, use->err) ? -EDOM : 0;
}

static int as_source(const struct option_use *use)
{
	int chosen = sources_parse(use->text);

	if (chosen > 0)
		*(unsigned int *)use->field = chosen;
	return MIN(chosen, 0);
}

static int as_count(const struct option_use *use)
{
	return parse_count(use->text, use->field) ?:
						    check_range(use, (double)*(uint64_t *)use->field);
}

static int as_small_count(const struct option_use *use)
{
	uint64_t value = 0;
	int ret = parse_count(use->text, &value) ?: check_range(use, (double)value);

	*(unsigned int *)use->field = value;
	return ret;
}

static int as_duration(const struct option_use *use)
{
	return parse_duration(use->text, use->field) ?:
		       check_range(use, (double)*(uint64_t *)use->field);
}

static int as_size(const struct option_use *use)
{
	return parse_size(use->text, use->field) ?:
						   check_range(use, (double)*(uint64_t *)use->field);
}

static int as_fraction(const struct option_use *use)
{
	return parse_fraction(use->text, use->field) ?: check_range(use, *(double *)use->field);
}

static int as_percent(const struct option_use *use)
{
	size_t size = strlen(use->text);
	char number[64];

	if (size >= sizeof(number))
		return -EINVAL;
	snprintf(number, size + 1 - (size && use->text[size - 1] == '%'), "%s", use->text);
	return parse_fraction(number, use->field) ?: check_range(use, *(double *)use->field);
}

static int as_cpus(const struct option_use *use)
{
	use->options->agent.sampler.has_cpus = true;
	return *use->text ? parse_cpu_set(use->text, &use->options->agent.sampler.cpus) : -EINVAL;
}

static int as_pids(const struct option_use *use)
{
	/* Blanks too, for -p "$(pidof nginx)". */
	static const char separators[] = ", \t\r\n";
	struct sampler_options *sampler = &use->options->agent.sampler;
	const char *text = use->text;

	for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
		size_t size = strcspn(text, separators);
		char number[32];
		uint64_t pid;

		snprintf(number, sizeof(number), "%.*s", (int)size, text);
		if (parse_count(number, &pid) || !pid || pid > INT32_MAX ||
		    sampler->pid_count == MAX_FILTER_PIDS)
			return -EINVAL;
		sampler->pids[sampler->pid_count++] = (int32_t)pid;
		text += size;
	}
	return sampler->pid_count ? 0 : -EINVAL;
}

static int append(char *const **list, size_t *count, const char *text, struct error *err)
{
	size_t capacity = *count; /* at least: a few options do not earn a field for it */

	if (array_reserve(list, &capacity, *count + 1, sizeof(**list)))
		return fail_memory(err);
	((const char **)*list)[(*count)++] = text;
	return 0;
}

static int as_metric(const struct option_use *use)
{
	return append(&use->options->view.metrics.asked, &use->options->view.metrics.asked_count,
		      use->text, use->err);
}

static int as_where(const struct option_use *use)
{
	return append(&use->options->view.where, &use->options->view.where_count, use->text,
		      use->err);
}

static int as_quantum(const struct option_use *use)
{
	return as_duration(use) ?: *(uint64_t *)use->field % NS_PER_MS ? -EINVAL : 0;
}

static int as_window(const struct option_use *use)
{
	return strstr(use->text, "..") ? as_text(use) : -EINVAL;
}

static int as_compare(const struct option_use *use)
{
	use->options->compare = word_in("total", use->text) ? COMPARED_TOTAL : COMPARED_RATE;
	return word_in("rate,total", use->text) ? 0 : -EINVAL;
}

static int as_metric_file(const struct option_use *use)
{
	return append(&use->options->view.metrics.files, &use->options->view.metrics.file_count,
		      use->text, use->err);
}

#define A_DURATION "a time of at least 1ms, such as 0.5, 500ms, 10s or 5m"
#define A_WINDOW "two times, as in 13:00..14:00 or 2h..1h"
#define A_SWITCH "1, true, 0 or false"

/* clang-format off */
const struct option_desc option_descs[] = {
	{ "source", 0, "S", OPTIONS_SAMPLING, as_source, AT(agent.sampler.sources), 0, 0,
	  "auto, pmu, timer or faults, or several with commas",
	  "pmu, timer, faults, or auto: the PMU if it opens, else the timer; timer,faults runs both (auto)" },
	{ "freq", 0, "HZ", OPTIONS_SAMPLING, as_count, AT(agent.sampler.freq), 1, 100000,
	  "a whole number from 1 to 100000",
	  "samples a second per CPU (199; 997 for top, annotate or a COMMAND)" },
	{ "period", 0, "N", OPTIONS_SAMPLING, as_count, AT(agent.sampler.period), 1, 0x1p40,
	  "a whole number from 1 to 2^40",
	  "one sample every N events, or N nanoseconds of the timer, in place of --freq" },
	{ "ldlat", 0, "CYCLES", OPTIONS_SAMPLING, as_count, AT(agent.sampler.ldlat), 0, 65535,
	  "a whole number of cycles up to 65535",
	  "Intel, Arm: sample only loads slower than this (30)" },
	{ "interval", 0, "T", OPTIONS_INTERVAL, as_duration, AT(interval_ns), NS_PER_MS, UNLIMITED,
	  A_DURATION, "time between dumps, such as 500ms or 5m (10s; 2s for top)" },
	{ "duration", 'd', "T", OPTIONS_SAMPLING, as_duration, AT(agent.duration_ns), NS_PER_MS, UNLIMITED,
	  A_DURATION, "stop after this long (until a signal)" },
	{ "pid", 'p', "PIDS", OPTIONS_SAMPLING, as_pids, 0, 0, 0,
	  "up to 64 process ids, such as 1234,5678",
	  "only these processes, with all their threads" },
	{ "cgroup", 0, "PATH", OPTIONS_SAMPLING, as_text, AT(agent.sampler.cgroup), 0, 0,
	  "a path", "only this cgroup and those below it" },
	{ "cpu", 'C', "LIST", OPTIONS_SAMPLING, as_cpus, 0, 0, 0,
	  "a list of CPUs from 0 to 8191, such as 0-3,8", "only these CPUs, such as 0-3,8" },
	{ "user", 0, NULL, OPTIONS_SAMPLING, as_switch, AT(agent.sampler.user), 0, 0,
	  A_SWITCH, "only user code" },
	{ "kernel", 0, NULL, OPTIONS_SAMPLING, as_switch, AT(agent.sampler.kernel), 0, 0,
	  A_SWITCH, "only kernel code" },
	{ "probe", 0, "P", OPTIONS_SAMPLING, as_probe, AT(agent.sampler.probe), 0, 0, "auto or off",
	  "with the timer, probe hot accesses to tell cache from RAM: auto or off (auto)" },
	{ "max-cpu", 0, "PERCENT", OPTIONS_SAMPLING, as_percent, AT(agent.max_cpu), 0, 100,
	  "a percentage from 0 to 100",
	  "do less while memlens uses more of the machine; 0 never does (0.5; 5 with a COMMAND, top and annotate)" },
	{ "map-size", 0, "CELLS", OPTIONS_SAMPLING, as_count, AT(agent.sampler.map_size), 16, 1 << 22,
	  "a whole number from 16 to 4194304", "cells in each of the kernel's two maps (16384)" },
	{ "weight", 0, "W", OPTIONS_WEIGHT, as_weight, AT(agent.sampler.weigh), 0, 0,
	  "latency or count", "latency, or count to leave it out of the cost (latency)" },
	{ "sort", 's', "KEYS", OPTIONS_VIEW, as_text, AT(view.sort), 0, 0,
	  "keys, such as comm,sym", "what makes a row; see `memlens list keys` (comm,dso,sym)" },
	{ "fields", 'F', "LIST", OPTIONS_VIEW, as_text, AT(view.fields), 0, 0,
	  "fields, such as overhead,cache,sym",
	  "columns; +LIST adds to the default; see `memlens list fields`" },
	{ "where", 0, "KEY=GLOB", OPTIONS_WHERE, as_where, 0, 0, 0, "a condition",
	  "keep only what matches, or with != what does not; may be repeated" },
	{ "time-quantum", 0, "T", OPTIONS_VIEW, as_quantum, AT(view.quantum_ns), NS_PER_MS, UNLIMITED,
	  "a time in whole milliseconds, such as 100ms, 10s or 5m",
	  "the length of a row of -s time (chosen from the span)" },
	{ "hierarchy", 'H', NULL, OPTIONS_NESTING, as_switch, AT(view.hierarchy), 0, 0,
	  A_SWITCH, "one level per key; {a,b} puts two on a level" },
	{ "call-graph", 'g', NULL, OPTIONS_NESTING, as_switch, AT(view.call_graph), 0, 0,
	  A_SWITCH, "collect call stacks" },
	{ "contention", 0, NULL, OPTIONS_NESTING, as_switch, AT(view.contention), 0, 0,
	  A_SWITCH, "contended cache lines, each with its variables and code" },
	{ "detail", 0, NULL, OPTIONS_NESTING, as_switch, AT(view.detail), 0, 0,
	  A_SWITCH, "a row for each instruction, with its line, type and owner, for a log to annotate later" },
	{ "breakdown", 0, "B", OPTIONS_NESTING, as_breakdown, AT(view.breakdown_total), 0, 0,
	  "row or total", "row: a group sums to 100%; total: to the row's overhead (row)" },
	{ "top", 0, "N", OPTIONS_LIMITS, as_count, AT(view.top), 0, UNLIMITED,
	  "a whole number", "rows to keep, the rest summed in one; 0 is all (text 30; json and csv 500)" },
	{ "percent-limit", 0, "P", OPTIONS_LIMITS, as_percent, AT(view.percent_limit), 0, 100,
	  "a percentage from 0 to 100", "sum the rows below this overhead in one" },
	{ "decay", 0, "F", OPTIONS_DECAY, as_fraction, AT(decay), 0, 1,
	  "a number from 0 to 1, such as 0.5 or 7/8",
	  "what a row keeps per interval; 0 shows each alone, 1 sums (7/8)" },
	{ "metric", 'm', "NAME[=EXPR]", OPTIONS_METRICS, as_metric, 0, 0, 0,
	  "a metric", "add a derived column; see `memlens list metrics`" },
	{ "metrics", 0, "FILE", OPTIONS_METRICS, as_metric_file, 0, 0, 0,
	  "a file", "read metrics from a file in perf's JSON form" },
	{ "format", 0, "FORMAT", OPTIONS_OUTPUT, as_text, AT(format_name), 0, 0,
	  "a format", "text, json or csv; except for annotate also html; for run and report also folded or pprof (text)" },
	{ "output", 'o', "FILE", OPTIONS_OUTPUT, as_text, AT(output.path), 0, 0,
	  "a path", "write here, compressed if the name ends in .gz (standard output)" },
	{ "host", 0, "NAME", OPTIONS_DAEMON, as_host, AT(agent.host), 0, 0,
	  "a name of up to 255 bytes", "what dumps call this machine (its host name)" },
	{ "tag", 0, "NAME=VALUE", OPTIONS_DAEMON, as_tag, AT(tags), 0, 0,
	  "a name and a value", "a constant label for dumps, series and profiles; several with commas" },
	{ "rotate-size", 0, "SIZE", OPTIONS_DAEMON, as_size, AT(output.rotate_size), 0, UNLIMITED,
	  "a size such as 64M", "start a new file at a size such as 64M (never)" },
	{ "rotate-keep", 0, "N", OPTIONS_DAEMON, as_small_count, AT(output.rotate_keep), 0, 1000,
	  "a whole number up to 1000", "older files to keep (5)" },
	{ "listen", 0, "ADDR:PORT", OPTIONS_DAEMON, as_text, AT(exporter.listen), 0, 0,
	  "an address and port", "serve /metrics and /healthz; a bare port is on loopback (off)" },
	{ "labels", 0, "KEYS", OPTIONS_DAEMON, as_text, AT(exporter.labels), 0, 0,
	  "keys, such as pod,container", "the keys that label a workload in /metrics (comm,cgroup,container,pod)" },
	{ "max-series", 0, "N", OPTIONS_DAEMON, as_count, AT(exporter.max_series), 1, 1e7,
	  "a whole number from 1 to 10000000", "cap on the series in /metrics (5000)" },
	{ "min-samples", 0, "N", OPTIONS_DAEMON, as_count, AT(exporter.min_samples), 0, 1e9,
	  "a whole number up to 1000000000",
	  "give series only to workloads that last 30s with N samples a minute; 0 gives all (0)" },
	{ "serve-profiles", 0, NULL, OPTIONS_DAEMON, as_switch, AT(exporter.serve_profiles), 0, 0,
	  A_SWITCH, "also serve /debug/pprof/profile, which names every process's functions" },
	{ "max-memory", 0, "SIZE", OPTIONS_SYMBOLS, as_size, AT(agent.max_memory), 0, UNLIMITED,
	  "a size such as 64M", "for all that grows while sampling; for files, only for symbols (64M)" },
	{ "symfs", 0, "DIR", OPTIONS_FILES, as_text, AT(agent.symfs), 0, 0,
	  "a folder", "look for programs and debug files under this folder" },
	{ "since", 0, "TIME", OPTIONS_FILES, as_text, AT(since), 0, 0,
	  "a time", "read from this time: 21:43 today, RFC 3339, or an age such as 2h" },
	{ "until", 0, "TIME", OPTIONS_FILES, as_text, AT(until), 0, 0,
	  "a time", "read up to this time" },
	{ "before", 0, "FROM..TO", OPTIONS_DIFF, as_window, AT(windows[BEFORE]), 0, 0,
	  A_WINDOW, "the first of two windows of the same files, such as 13:00..14:00" },
	{ "after", 0, "FROM..TO", OPTIONS_DIFF, as_window, AT(windows[AFTER]), 0, 0,
	  A_WINDOW, "the second window; either end may be left out" },
	{ "compare", 0, "HOW", OPTIONS_DIFF, as_compare, AT(compare), 0, 0, "rate or total",
	  "rate: cost per second; total: all cost, for runs of equal work (rate; in text, total for two COMMANDs)" },
	{ "dso", 0, "NAME", OPTIONS_DSO, as_text, AT(dso), 0, 0,
	  "a name", "the program or library, where several have the symbol" },
	{ "type", 0, "NAME", OPTIONS_DSO, as_text, AT(type), 0, 0,
	  "a name", "in place of SYMBOL: show this type's members, holes and cache lines" },
	{ NULL },
};
/* clang-format on */
_Static_assert(ARRAY_SIZE(option_descs) <= MAX_OPTIONS, "lists by option have room for all");

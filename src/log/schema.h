/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The log's format, version 1, as both its writer (json.c) and its reader (dump.c) know it: the
 * names of the members, and both directions of the parts that recur. docs/json.md describes it.
 */
#pragma once

#include <jansson.h>

#include "profile/profile.h"
#include "util/json_tree.h"

#define LOG_VERSION 1

#define LOG_FORMAT "version"
#define LOG_TIME "time"
#define LOG_NANOSECONDS "nanoseconds"
#define LOG_SECONDS "seconds"
#define LOG_QUANTUM "time_quantum"
#define LOG_COMMAND "command"
#define LOG_COMMAND_START "command_start"
#define LOG_HOST "host"
#define LOG_SOURCE "source"
#define LOG_EVENT "event"
#define LOG_PMU "pmu"
#define LOG_MEASURED "measured"
#define LOG_WEIGHTED "weighted"
#define LOG_LOST "lost"
#define LOG_LOST_BY "lost_by"
#define LOG_COUNTERS "counters"
#define LOG_ROWS "rows"
#define LOG_CHILDREN "children"
#define LOG_REST "rest"
#define LOG_KEYS "keys"
#define LOG_SAMPLES "samples"
#define LOG_PERIOD "period"
#define LOG_COST "cost"
#define LOG_PROBES "probes"
#define LOG_FOOTPRINT "footprint"
#define LOG_STRIDE "stride"
#define LOG_STACKS "stacks"
#define LOG_FRAMES "frames"
#define LOG_SHARING "sharing"
#define LOG_EVIDENCE "sharing_evidence"
#define LOG_UNJUDGED "unjudged_cost"
#define LOG_THREADS "threads"
#define LOG_CPUS "cpus"

#define DUMP_START "{\"" LOG_FORMAT "\""
#define OUR_START DUMP_START ":1,\"" LOG_TIME "\":" /* as memlens itself writes it */

/*
 * All that build JSON take over their value. If memory runs out they free the parent and leave
 * NULL in its place, so a whole tree is built without a check, and judged by json_print().
 */
void json_set(json_t **object, const char *name, json_t *value);
void json_push(json_t **array, json_t *value);
int json_print(FILE *out, const char *before, json_t *json, size_t flags); /* 0 or -ENOMEM */

json_t *json_text(const struct text *text);
json_t *json_count(double value);
json_t *json_figure(double value); /* null if it is undefined */

/* Samples, period, cost, and the GROUP_BIT()s @groups. Only what was checked may be read. */
void put_tally(json_t **object, const struct tally *tally, unsigned int groups);
void read_tally(struct json_node *object, struct tally *tally);

struct tally_sums {
	double samples, period, cost;
};

/* Adds the tally of @object to @sums. False if it is damaged. */
bool check_tally(struct json_node *object, struct tally_sums *sums);

/* Writing sets only the event's names, which other commands repeat. */
void put_event(json_t **object, const struct event *event);
void read_event(struct json_node *object, struct event *event);

void put_counters(json_t **object, const uint64_t counters[COUNTER_COUNT]);
void read_counters(struct json_node *object, uint64_t counters[COUNTER_COUNT]);

/* Far above any real count, and low enough that no sum of them overflows a double. */
bool is_count(const struct json_node *value);

/* Beyond 2^53 the writer's sums were rounded, so its parts may exceed their whole by a hair. */
#define ROUNDING 1e-15
bool exceeds(double part, double whole);

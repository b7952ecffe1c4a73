/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One parsed line of a log, checked and then added to a profile. */
#pragma once

#include "log/schema.h"
#include "profile/batch.h"

/* The rows of one dump after another, made ready ahead of their turn. All zero is none. */
struct prepared_rows {
	struct hist_batch batch;
	bool ready; /* .batch has the rows of the dump as it is now */
	bool used;  /* the dump was added to a profile */
};

struct logged_dump {
	struct json_node *json;
	struct prepared_rows *rows;
	uint64_t hash; /* of the values, not of their text, which a shipper may have changed */
	struct event event;
	TEXT_ARRAY(MAX_HOST_NAME) host;
	uint64_t end_ns; /* 0 if unknown */
	double seconds;
	double quantum; /* in seconds, if the rows have the key `time` */
	struct command_run launch;
	uint64_t counters[COUNTER_COUNT];
	bool has_rows, has_stacks, has_workloads;
	unsigned int keys; /* KEY_BIT()s that every row has; the host always counts */
	enum key order[KEY_PUBLIC_COUNT]; /* those in the rows, as they were logged */
	size_t order_count;
};

/* Fills @dump, which borrows @json. Returns NULL, or what is wrong with it. */
const char *logged_dump_check(struct json_node *json, struct logged_dump *dump);

/*
 * Must follow the check, on any thread. It does most of the work of logged_dump_add(), on the guess
 * that @dump will go to a profile of the same shape as the dump that had @rows before.
 */
void logged_dump_prepare(struct logged_dump *dump, struct prepared_rows *rows);

const struct text *logged_dump_host(const struct logged_dump *dump);

/* @profile has no key that the dump lacks. Returns the event's index there, or -ENOMEM. */
int logged_dump_add(const struct logged_dump *dump, struct profile *profile);

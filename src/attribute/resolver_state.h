/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What resolver.c and queries.c share. */
#pragma once

#include "attribute/data_keys.h"
#include "attribute/function_sums.h"
#include "attribute/pending.h"
#include "attribute/stack_key.h"

#define COMM_BYTES 64
#define OWNER_QUEUE UINT64_MAX

struct resolver {
	struct resolver_options options;
	struct wait_guard guard; /* all zero if there is none */
	struct locator locator;
	struct pending pending;
	struct pending mapless;	    /* of compiled code, whose process may yet write a perf map */
	struct function_sums *sums; /* NULL unless they suit a recording's keys */
	uint64_t settle_time;	    /* that the source has allowed; 0 once it was acted on */
	uint64_t next_retry;
	bool flushing, drained, due, map_may_be_written;
	struct data_keys data;
	struct stack_key stack;
	struct buffer offsets[2], mem;
	char raw_comm[COMM_BYTES];
	TEXT_ARRAY(4 * COMM_BYTES) comm;
};

/* Takes some replies. Returns false, at once, if nothing is on its way or the time is up. */
bool resolver_await(struct resolver *resolver, uint64_t deadline);

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the bursts at one instruction have shown, and what follows from it. */
#pragma once

#include "model/sample.h"
#include "probe.h"

#define KEPT_ADDRESSES 128
#define WAITING_ADDRESSES 64

struct seen_address {
	uint64_t address, time;
	int32_t tid;
	struct probed_page page;
	uint8_t watches[WATCH_RESULTS]; /* of its line, in that burst */
};

/* All zero to begin with. The counts fade, so that they follow a program that changes. */
struct observations {
	double reads[READ_KINDS][READ_RESULTS];
	double steps[STEP_KINDS];
	double warm_bursts;
	int64_t stride;
	double stride_lead; /* by how many steps it leads all others */
	uint64_t first_time, last_time;
	struct watches scattered; /* of the lines that were seldom watched */
	/* Two rings: the latest addresses, and those that are yet to be read again. */
	struct seen_address kept[KEPT_ADDRESSES], waiting[WAITING_ADDRESSES];
	unsigned int kept_end, waiting_start, waiting_end;
};

struct ended_burst {
	const struct burst_result *result;
	uint64_t time;
	int32_t tid;
	bool cold; /* its thread had just come back to a CPU, which is rare for that thread */
};

/* @memory_ns is the time in which counts fade to about a third. */
void observations_add(struct observations *observations, const struct probe *probe,
		      struct ended_burst burst, uint64_t memory_ns);

/* Hands out, once each, up to @count addresses that the caches have had time to forget. */
void observations_take_earlier(struct observations *observations, uint64_t now, __u64 *addresses,
			       unsigned int count);

/* Whether one burst's addresses tell little more than its first. */
bool observations_is_regular(const struct observations *observations);

/* Fills all of @probed but .probes. @sees_own is the self-test's. */
void observations_judge(const struct observations *observations, const struct probe *probe,
			bool sees_own, struct probed *probed);

/* Sets what @probed says of watches, for the line of @address. */
void observations_judge_line(const struct observations *observations, uint64_t address,
			     struct probed *probed);

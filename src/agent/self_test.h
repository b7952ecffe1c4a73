/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Samples this very process for a moment, to learn whether a source really delivers. */
#pragma once

#include "collect/bpf/sampler.h"

/* All zero to begin with. The sampler points into it, so it must not move. */
struct self_test {
	struct sampler *sampler;
	struct sampler_options options;
	struct sink sink;
	char events[256]; /* their names, for a message */
	unsigned int event_count;
	uint64_t samples;
	uint64_t kernel_ip; /* of any one sample in the kernel, or 0 */
};

/* Fails unless samples arrived. End the test in either case. */
int self_test_run(struct self_test *test, enum source_kind source, struct error *err);
void self_test_end(struct self_test *test);

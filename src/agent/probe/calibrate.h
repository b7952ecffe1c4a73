/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The self-test of probing: it probes lines that are known to be in cache, and known not to be. */
#pragma once

#include "collect/bpf/bursts.h"

struct calibration {
	unsigned int cache_ns, ram_ns; /* a first read's extra time: usual, and without queues */
	unsigned int slow_ns;	       /* the threshold between them */
	unsigned int hit_ns;	       /* what one hit takes from a thread */
	/* Some CPUs start the access before they trap, so that its own line is always in cache. */
	bool sees_own;
};

/* Fills all but .hit_ns from a burst on each kind of line. -ERANGE if they look alike. */
int calibration_judge(const struct burst_result *cached, const struct burst_result *flushed,
		      struct calibration *out, struct error *err);

/* Uses the calling thread and slot 0. Fails, with the reason, where probing cannot be trusted. */
int calibrate(struct bursts *bursts, struct calibration *calibration, struct error *err);

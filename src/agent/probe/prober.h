/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Probing, as the draining thread sees it. Opening a breakpoint can wait for the profiled process,
 * so a thread of its own does that.
 */
#pragma once

#include "agent/probe/calibrate.h"
#include "agent/probe/observations.h"
#include "attribute/resolver.h"

struct kernel_types;
struct prober;

enum probe_effort {
	EFFORT_SPARSE, /* beside a low sampling rate, whose user wants the least cost */
	EFFORT_STEADY,
	EFFORT_BRIEF, /* somebody is waiting for the answer */
};

/* Loads BPF and runs the self-test. On failure @err says why, in one line. */
int prober_new(const struct kernel_types *types, struct prober **out, struct error *err);
void prober_free(struct prober *prober);
const struct calibration *prober_calibration(const struct prober *prober);

/* A thread keeps the privileges that it is born with, so drop them first. */
int prober_start(struct prober *prober, struct candidate *candidates,
		 const struct physical_memory *physical, enum probe_effort effort);
void prober_stop(struct prober *prober);

/* Takes only @factor of the usual share from now on. */
void prober_throttle(struct prober *prober, double factor);
uint64_t prober_cpu_ns(const struct prober *prober);

/* Call prober_plan() when this is readable, and after resolver_work(). True if it has asked more.
 */
int prober_fd(const struct prober *prober);
bool prober_plan(struct prober *prober, struct resolver *resolver);

/* Whether more is about to be known of the sample's instruction. */
bool prober_is_learning(struct prober *prober, const struct sample *sample);

/* False if nothing is known. Call it once for each sample, since it also deals out the probes. */
bool prober_describe(struct prober *prober, const struct sample *sample, struct probed *probed);

/* Up to @room addresses that the sample's instruction has lately touched, in its thread. */
size_t prober_addresses(struct prober *prober, const struct sample *sample,
			struct seen_address *addresses, size_t room);

/* Whether the sample's own address, if it has one, is not what it waited for. */
bool prober_is_fence(struct prober *prober, const struct sample *sample);

/*
 * For a sample at a function's entry, up to @room IPs to share it out among: those of its latest
 * calls through memory, and its own for each other call. 0 if there was no call through memory.
 */
size_t prober_callers(struct prober *prober, const struct sample *sample, uint64_t *ips,
		      size_t room);

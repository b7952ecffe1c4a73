/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Joins the stages: a sink that names each sample and adds it to a profile. */
#pragma once

#include "agent/options.h"
#include "agent/probe/prober.h"
#include "agent/recipes.h"
#include "attribute/resolver.h"
#include "collect/perfdata/recording.h"
#include "profile/profile.h"

struct pipeline;

/* Fills @profile, which the caller owns, by the keys of its shape. */
int pipeline_new(const struct agent_options *options, struct profile *profile,
		 struct pipeline **out, struct error *err);
void pipeline_free(struct pipeline *pipeline);

/*
 * Starts a new resolver before a source's first record: live if @sampler is given, else for a
 * recording. @host is the raw value for KEY_HOST, or NULL.
 */
int pipeline_begin(struct pipeline *pipeline, struct sampler *sampler, const char *host,
		   struct error *err);

/* Gives the timer's samples what @prober finds, until it is called with NULL. */
void pipeline_use_prober(struct pipeline *pipeline, struct prober *prober);

/* Live: adds the samples that still wait for names or probes, as they are. */
void pipeline_flush(struct pipeline *pipeline);

const struct sink *pipeline_sink(struct pipeline *pipeline);
struct profile *pipeline_profile(struct pipeline *pipeline);
struct resolver *pipeline_resolver(struct pipeline *pipeline); /* NULL before pipeline_begin() */
struct recipes *pipeline_recipes(struct pipeline *pipeline);   /* NULL unless live */

/* See unwind_tables_work(). */
bool pipeline_serve_unwinder(struct pipeline *pipeline);

/* The source of the samples that follow, for its clock. */
void pipeline_use_recording(struct pipeline *pipeline, const struct recording *recording);

/* The shortest time quantum that is chosen while sampling: each takes a drain. */
#define LIVE_QUANTUM_NS (500 * NS_PER_MS)

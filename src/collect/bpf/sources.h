/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sources that can be sampled live, and what each of them measures. */
#pragma once

#include "collect/bpf/plan.h"

struct source_desc {
	const char *name;
	int (*plan)(const struct plan_request *request, struct plan *plan, struct error *err);
	unsigned int measured;
	enum ip_rule ip_rule;
	bool has_latency;
};

/* NULL for a kind that is not sampled live. */
const char *source_name(enum source_kind kind);

/* A bit for each source in a list of names, or -EINVAL. */
int sources_parse(const char *list);

/* Fills one @plan with the streams of all the @chosen sources, and says which each is of. */
int sources_plan(unsigned int chosen, const struct plan_request *request, struct plan *plan,
		 const struct source_desc *of_streams[MAX_STREAMS], struct error *err);

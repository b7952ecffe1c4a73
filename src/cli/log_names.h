/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names the DSO+0xADDRESS of a log, from files that the machine which wrote it did not have. */
#pragma once

#include "agent/options.h"
#include "attribute/resolver.h"
#include "log/dump.h"

/* All zero but for .options. */
struct log_names {
	const struct agent_options *options;
	struct resolver *resolver; /* made at the first need */
	struct hashset mapped;
	enum key key; /* that is being asked for */
	json_t *name; /* the answer, or NULL */
};

/* Rewrites the rows, stacks and counts of @dump, before it is added to a profile. */
int log_names_apply(struct log_names *names, struct logged_dump *dump, struct error *err);
void log_names_release(struct log_names *names);

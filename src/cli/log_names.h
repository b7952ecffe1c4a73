/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names the DSO+0xADDRESS of a log, from files that the machine which wrote it did not have. */
#pragma once

#include "cli/log_object.h"
#include "log/dump.h"

/* All zero but for .options. */
struct log_names {
	const struct agent_options *options;
	struct log_objects files;  /* opened at the first need */
	struct json_node *objects; /* of the dump */
	enum key key;		   /* that is being asked for */
	const char *name;	   /* the answer, or NULL */
	struct hashset given;	   /* the names that the last dump points to */
};

/*
 * Rewrites the rows, stacks and counts of @dump, before it is added to a profile. The
 * new names last until the next call.
 */
int log_names_apply(struct log_names *names, struct logged_dump *dump, struct error *err);
void log_names_release(struct log_names *names);

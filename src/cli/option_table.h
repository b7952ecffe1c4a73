/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every option, once: this table drives parsing, the MEMLENS_* variables and --help. */
#pragma once

#include "cli/options.h"

#define MAX_OPTIONS 64

/* An option as it was given. */
struct option_use {
	const struct option_desc *desc;
	const char *text; /* NULL for a switch on the command line */
	struct options *options;
	void *field; /* in .options */
	struct error *err;
};

struct option_desc {
	const char *name;
	char letter;	      /* 0 if there is none */
	const char *argument; /* NULL for a switch */
	enum option_set set;
	/* Returns 0, -EINVAL or -ERANGE, or any -errno with .err filled. */
	int (*parse)(const struct option_use *use);
	size_t offset; /* of its field in struct options */
	double min, max;
	const char *expects; /* completes "--name takes ..." */
	const char *help;
};

/* Ends with a NULL name. */
extern const struct option_desc option_descs[];

extern const struct options option_defaults;

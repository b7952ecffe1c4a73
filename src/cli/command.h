/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands, each in the file of its name, and the parser of their options. */
#pragma once

#include "cli/options.h"

struct command {
	const char *name;
	const char *operands; /* for the usage line */
	const char *summary;
	const char *examples; /* shown after the options; may be NULL */
	unsigned int option_sets;
	/* Of no use to it, so neither in --help nor read from variables; parsed to say so. */
	unsigned int unlisted_sets;
	size_t min_operands, max_operands;
	bool launches; /* takes "-- COMMAND" */
	/* Returns the exit status, or -errno with @err filled. */
	int (*run)(const struct options *options, struct error *err);
};

/* @argv starts at the command's name. --help prints and exits. Release also on failure. */
int options_parse(const struct command *command, int argc, char **argv, struct options *options,
		  struct error *err);
void options_release(struct options *options);

extern const struct command run_command, top_command, report_command, annotate_command,
	diff_command, doctor_command, list_command;

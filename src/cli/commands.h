/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands, each in the file of its name. */
#pragma once

#include "cli/options.h"

extern const struct command run_command, top_command, report_command, annotate_command,
	diff_command, doctor_command, list_command;

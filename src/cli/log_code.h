/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Annotates the rows of a log, from the file that has their build id or else from the log alone. */
#pragma once

#include "agent/annotation.h"
#include "agent/options.h"

#define LOGGED_CODE_KEYS                                                          \
	(KEY_BIT(KEY_CODE_ADDRESS) | KEY_BIT(KEY_SYMOFF) | KEY_BIT(KEY_SRCLINE) | \
	 KEY_BIT(KEY_DATA_FIELD))

/*
 * As annotation_new() or, for a row by data_type, layout_annotation_new(). The entries behind @row
 * have LOGGED_CODE_KEYS, and are those of @dump. Each build of a program has listings of its own.
 */
int log_annotation_new(const struct agent_options *options, const struct dump *dump,
		       const struct row *row, size_t limit, struct annotation **out,
		       struct error *err);

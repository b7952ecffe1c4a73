/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Failures travel up as 0 or -errno, with a sentence for the user beside them. */
#pragma once

#include "util/base.h"

struct error {
	char text[2048]; /* the cause, then the remedy; may span lines */
	bool usage;	 /* the command line was wrong: exit status 2 */
	int status;	 /* another exit status than 1 or 2, if not 0 */
};

/* Fills @err, which may be NULL. The text may quote err->text itself. */
void error_format(struct error *err, bool usage, const char *format, ...) PRINTF(3, 4);

/* Both yield their code, for use in a return. Macros, so that analysers see the value. */
#define fail(err, code, ...) (error_format((err), false, __VA_ARGS__), (code))
#define fail_usage(err, ...) (error_format((err), true, __VA_ARGS__), -EINVAL)
#define fail_memory(err) fail((err), -ENOMEM, "out of memory; free some or raise the limit")

/* Says "memlens: ..." on standard error, with control characters other than newline escaped. */
void notice(const char *format, ...) PRINTF(1, 2);

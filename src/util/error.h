/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Failures travel up as 0 or -errno, with a sentence for the user beside them. */
#pragma once

#include "util/base.h"

struct error {
	char text[2048]; /* escaped: the cause, then the remedy; may span lines */
	bool usage;	 /* the command line was wrong: exit status 2 */
	int status;	 /* another exit status than 1 or 2, if not 0 */
};

enum error_edit { ERROR_PLAIN, ERROR_USAGE, ERROR_PREFIX, ERROR_APPEND };

/* @err may be NULL. Arguments are escaped, newlines too: a file's name cannot forge a line. */
void error_edit(struct error *err, enum error_edit edit, const char *format, ...) PRINTF(3, 4);
#define error_format(err, usage, ...) \
	error_edit((err), (usage) ? ERROR_USAGE : ERROR_PLAIN, __VA_ARGS__)

/* These keep the lines that @err has, and its exit status. */
#define error_prefix(err, ...) error_edit((err), ERROR_PREFIX, __VA_ARGS__)
#define error_append(err, ...) error_edit((err), ERROR_APPEND, __VA_ARGS__)

/* Both yield their code, for use in a return. Macros, so that analysers see the value. */
#define fail(err, code, ...) (error_format((err), false, __VA_ARGS__), (code))
#define fail_usage(err, ...) (error_format((err), true, __VA_ARGS__), -EINVAL)
#define fail_memory(err) fail((err), -ENOMEM, "out of memory; free some or raise the limit")

/* Says "memlens: ..." on standard error, escaped as an error is. */
void notice(const char *format, ...) PRINTF(1, 2);
void notice_error(const struct error *err);

/* For a notice that may come again: whether to give it now, given when it was last @reported. */
bool is_time_to_report(uint64_t *reported);

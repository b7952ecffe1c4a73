/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the dumps in a log of JSON Lines, among whatever else was written to it. */
#pragma once

#include "log/dump.h"
#include "util/error.h"
#include "util/input.h"

struct log;

/* @input must outlive the result. */
int log_new(const struct input_file *input, struct log **out, struct error *err);
void log_free(struct log *log);

/*
 * 1 with a dump that lasts until the next call, 0 at the end, or -errno. Torn and damaged dumps,
 * and lines that are too long, are passed over with a warning. A file that has other text and no
 * trace of a dump gives -ENOMSG.
 */
int log_next(struct log *log, struct logged_dump *dump, struct error *err);

/* Of the last dump, for messages. */
uint64_t log_line_number(const struct log *log);

/* How many dumps lay outside the limits of time. */
uint64_t log_outside(const struct log *log);

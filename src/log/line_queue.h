/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The whole lines of a log, in order. They are read ahead, so that all CPUs can parse them. */
#pragma once

#include "log/dump.h"
#include "log/text_line.h"
#include "util/input.h"
#include "util/workers.h"

/* An object of a line, parsed, and checked as if it were a dump. */
struct parsed_object {
	const char *start; /* in the line */
	int result;	   /* of json_tree_parse() */
	struct json_tree tree;
	const char *flaw; /* of logged_dump_check() */
	struct logged_dump dump;
	struct prepared_rows rows;
};

struct queued_line {
	struct task task;
	int result; /* 1 with a line, 0 at the end, or -errno of line_reader_next() or unwrap() */
	uint64_t number;
	struct buffer text; /* followed by JSON_PADDING */
	struct parsed_object object;
};

struct line_queue;

/* @input must outlive the result. 0 or -ENOMEM. */
int line_queue_new(const struct input_file *input, struct line_queue **out);
void line_queue_free(struct line_queue *queue);

/* It lasts until the next call. More may follow one whose result is 1 or -E2BIG. */
struct queued_line *line_queue_next(struct line_queue *queue);

/* Makes line->object the one at @start. For a line's first dump that is done already. */
void line_parse(struct queued_line *line, const char *start);

/* See workers_rest(). */
void line_queue_rest(struct line_queue *queue);

bool line_queue_met_damage(const struct line_queue *queue);

/* Whether a dump that ends then lies outside the limits of time. */
bool ends_outside(const struct input_file *input, uint64_t end_ns);

/* The same by the first bytes of its text, which saves parsing it. False if they do not tell. */
bool starts_outside(const struct input_file *input, struct text_line text);

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who touched a cache line, and whether they fought over it. */
#pragma once

#include "model/sample.h"

#define MAX_LINE_USERS 256 /* pairs of thread and CPU remembered for one line */

enum sharing { SHARING_NONE, SHARING_TRUE, SHARING_FALSE, SHARING_COUNT };

extern const char *const sharing_names[SHARING_COUNT];

/* What an event's verdicts rest on. */
enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_HITM,	   /* the hardware found the line modified in another core's cache */
	EVIDENCE_INFERRED, /* a timer found threads on the line at the same time */
	EVIDENCE_PROBED,   /* of single lines: a probe watched for other CPUs' writes */
	EVIDENCE_PEER,	   /* Arm: it kept finding the line in another core's cache */
	EVIDENCE_COUNT
};

extern const char *const evidence_names[EVIDENCE_COUNT];

enum evidence event_evidence(const struct event *event);

struct id_list {
	int32_t ids[MAX_LINE_USERS]; /* ascending, in a summary that we made */
	size_t count;
};

/* What one verdict rests on. */
enum basis {
	BASIS_EVENT, /* whatever its event offers */
	BASIS_PROBED,
	BASIS_THIN, /* too little to tell, so SHARING_NONE does not clear the line */
	BASIS_COUNT
};

enum evidence verdict_evidence(const struct event *event, enum basis basis);

struct line_summary {
	enum sharing sharing;
	enum basis basis;
	struct id_list threads, cpus;
};

struct line;

struct line *line_new(void);
void line_free(struct line *line);

/* Each returns 0 or -ENOMEM. @offset is a byte of the line, or NUMBER_UNKNOWN for any. */
int line_touch(struct line *line, const struct sample *sample);
int line_restore(struct line *line, int64_t offset, const struct line_summary *summary);
int line_merge(struct line *into, const struct line *from);

void line_decay(struct line *line, double factor);

/* The verdict is always that of the whole line; threads and CPUs are those seen at @offset. */
enum sharing line_verdict(const struct line *line, enum basis *basis);
void line_summarize(const struct line *line, int64_t offset, struct line_summary *summary);

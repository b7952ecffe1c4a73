/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs library code that trusts its input in a child process, which may spin or crash alone. */
#pragma once

#include "util/base.h"

struct isolation {
	void (*run)(const void *question, void *answer);
	const void *question;
	size_t answer_size; /* only the pages that are written cost memory */
	uint64_t max_us;    /* of CPU time */
	size_t max_memory;  /* that the child may allocate */
};

/*
 * Returns the answer, all zero but for what the child came to write, or NULL if there could be no
 * child. Adds the CPU time that it took to *@spent_us.
 */
void *isolate_run(const struct isolation *job, uint64_t *spent_us);
void isolate_release(const struct isolation *job, void *answer);

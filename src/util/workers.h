/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Threads that do tasks ahead of the one thread that submits them and takes their results. That
 * thread does tasks too while it waits, so all works the same with no other thread at all.
 */
#pragma once

#include "util/base.h"

#define MAX_WORKERS 15
/* See workers_depth(). */
#define MAX_TASKS_AHEAD (2 * (MAX_WORKERS + 1))
/* Submit no more once the tasks hold so much text, and free larger buffers after their task. */
#define MAX_BYTES_AHEAD (8U << 20)
#define MAX_BYTES_IDLE (512U << 10)

/* The first member of whatever the task works on. All but .run is zero at first. */
struct task {
	void (*run)(struct task *task);
	struct task *next;
	bool pending;
};

struct workers;

/* Up to one thread for each further CPU that we may run on, started as tasks queue up. */
int workers_new(struct workers **out);
/* No task may be pending. */
void workers_free(struct workers *workers);

/* How many tasks to keep submitted so that no thread is idle. */
size_t workers_depth(const struct workers *workers);

void workers_submit(struct workers *workers, struct task *task);

/* Returns when @task has run, or at once if it was not submitted. */
void workers_await(struct workers *workers, struct task *task);

/* Finishes all tasks and ends the threads, as a fork() needs. Later tasks start new ones. */
void workers_rest(struct workers *workers);

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The agent's side of the opener: a queue of requests. No call waits, but for jobs_free(). */
#pragma once

#include "attribute/request.h"

struct jobs;

struct job {
	struct job *next;
	uint64_t queue;	  /* such as a device: only so many of its jobs may hang at once */
	int max_in_queue; /* how many; the caller may lower it */
	uint64_t sent;
	/* The caller's. */
	struct file *file;
	struct root *root;
	int32_t pid;
	uint64_t since;
	struct request request;
};

struct jobs_options {
	bool live;
	uint64_t max_memory;
	uint64_t patience_ns; /* after which a job counts as stalled */
	int epoll_fd;
	/* Gives the descriptors to send. False if the job needs a symbolizer and there is none. */
	bool (*prepare)(void *ctx, struct job *job, int fds[CHANNEL_MAX_FDS]);
	/* Comes once for each job, and without one for REQUEST_SPAWNED. It takes over @fd. */
	void (*finish)(void *ctx, struct job *job, const struct request *reply, int fd);
	void *ctx;
};

/* The opener is started for the first job, and again if it ends or stops answering. */
int jobs_new(const struct jobs_options *options, struct jobs **out);
void jobs_free(struct jobs *jobs);

/* Starts the opener ahead of the first job. A failure is left to that job to notice. */
void jobs_start(struct jobs *jobs);

/* Queues a job for the caller to fill in, or returns NULL. */
struct job *jobs_add(struct jobs *jobs, enum request_kind kind, uint64_t queue, const char *path);

void jobs_send(struct jobs *jobs);
void jobs_receive(struct jobs *jobs);

/* Has the opener kill the symbolizer and start another. */
void jobs_respawn(struct jobs *jobs);

/* For one that could not start: the next would hardly do better at once. */
void jobs_delay_respawn(struct jobs *jobs);

/* Whether a reply can be expected soon, and whether anything at all is left to do. */
bool jobs_are_busy(const struct jobs *jobs);
bool jobs_are_unfinished(const struct jobs *jobs);

/* Of all openers so far. */
uint64_t jobs_cpu_ns(struct jobs *jobs);

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#define STACK_BYTES (2U << 20)

struct workers {
	pthread_mutex_t lock;
	pthread_cond_t submitted, finished;
	struct task *first, *last; /* of those that nobody has begun */
	bool stopping;
	size_t count, most;
	pthread_t threads[MAX_WORKERS];
};

int workers_new(struct workers **out)
{
	struct workers *workers = malloc(sizeof(*workers));
	cpu_set_t cpus;

	if (!workers)
		return -ENOMEM;
	*workers = (struct workers){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				     PTHREAD_COND_INITIALIZER, .most = MAX_WORKERS };
	/* It fails on a machine with more CPUs than the set has room for. */
	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		workers->most = MIN(CPU_COUNT(&cpus) - 1, MAX_WORKERS);
	*out = workers;
	return 0;
}

size_t workers_depth(const struct workers *workers)
{
	return workers->most ? MAX_TASKS_AHEAD / (MAX_WORKERS + 1) * (workers->most + 1) : 1;
}

/* With the lock held. False if there is no task to begin. */
static bool run_first(struct workers *workers)
{
	struct task *task = workers->first;

	if (!task)
		return false;
	workers->first = task->next;
	pthread_mutex_unlock(&workers->lock);
	task->run(task);
	pthread_mutex_lock(&workers->lock);
	task->pending = false;
	pthread_cond_signal(&workers->finished);
	return true;
}

static void *work(void *ctx)
{
	struct workers *workers = ctx;

	pthread_mutex_lock(&workers->lock);
	while (workers->first || !workers->stopping)
		if (!run_first(workers))
			pthread_cond_wait(&workers->submitted, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

static void start_thread(struct workers *workers)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	if (pthread_create(&workers->threads[workers->count], &attr, work, workers))
		workers->most = workers->count;
	else
		workers->count++;
	pthread_attr_destroy(&attr);
}

void workers_submit(struct workers *workers, struct task *task)
{
	bool queues_up;

	pthread_mutex_lock(&workers->lock);
	task->pending = true;
	task->next = NULL;
	queues_up = workers->first;
	*(queues_up ? &workers->last->next : &workers->first) = task;
	workers->last = task;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->submitted);
	if (queues_up && workers->count < workers->most)
		start_thread(workers);
}

void workers_await(struct workers *workers, struct task *task)
{
	pthread_mutex_lock(&workers->lock);
	while (task->pending)
		if (!run_first(workers))
			pthread_cond_wait(&workers->finished, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
}

void workers_rest(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->stopping = true;
	pthread_cond_broadcast(&workers->submitted);
	pthread_mutex_unlock(&workers->lock);
	while (workers->count)
		pthread_join(workers->threads[--workers->count], NULL);
	workers->stopping = false;
}

void workers_free(struct workers *workers)
{
	if (workers)
		workers_rest(workers);
	free(workers);
}

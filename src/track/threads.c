// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/threads.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* A thread is still sampled after its EXIT record, while it frees its memory. */
#define EXIT_NS (10 * NS_PER_SECOND)
#define COMM_BYTES 64

struct thread_name {
	struct thread_name *earlier;
	uint64_t since;
	char text[]; /* empty if unknown */
};

struct thread {
	int32_t tid;
	bool running;
	uint64_t exited;
	struct thread_name *name;
};

static struct thread *find(const struct threads *threads, int32_t tid)
{
	return hashset_find(&threads->set, hash_number(tid), NULL, NULL);
}

const struct text *threads_name(struct threads *threads, int32_t tid, uint64_t time)
{
	const struct thread_name *name;

	if (!threads->last || threads->last->tid != tid)
		threads->last = find(threads, tid);
	if (!threads->last)
		return tid ? NULL : TEXT("swapper");
	for (name = threads->last->name; name && name->since > time && name->earlier;)
		name = name->earlier;
	return name && name->text[0] ? text_cast(name->text) : NULL;
}

static void free_names(struct thread_name *name)
{
	while (name) {
		struct thread_name *earlier = name->earlier;

		free(name);
		name = earlier;
	}
}

static void set_name(struct thread *thread, const char *text, uint64_t time)
{
	size_t size = strlen(text) + 1;
	struct thread_name *name = malloc(sizeof(*name) + size), *earlier = thread->name;

	if (!name) {
		free_names(thread->name);
		thread->name = NULL;
		return;
	}
	memcpy(name->text, text, size);
	/* Without timestamps there is no history to keep. */
	if (earlier && earlier->since >= time) {
		earlier = earlier->earlier;
		free(thread->name);
	}
	name->since = time;
	name->earlier = earlier;
	thread->name = name;
}

int threads_update(struct threads *threads, const struct sideband *record)
{
	struct thread *thread = find(threads, record->tid);
	bool was_running = thread && thread->running;
	char escaped[4 * COMM_BYTES];
	const char *name;

	if (record->kind == SIDEBAND_EXIT) {
		if (!was_running)
			return 0;
		thread->running = false;
		thread->exited = record->time;
		return -1;
	}
	if (record->kind == SIDEBAND_FORK)
		name = text_chars(threads_name(threads, record->parent_tid, record->time)) ?: "";
	else
		name = text_chars(
			text_escape(raw_bytes(record->name), TEXT_NAME, escaped, sizeof(escaped)));
	if (!thread)
		thread = hashset_get(&threads->set, hash_number(record->tid), NULL, NULL,
				     sizeof(*thread));
	if (!thread)
		return 0;
	thread->tid = record->tid;
	set_name(thread, name, record->time);
	thread->running = true;
	return !was_running;
}

static void free_thread(void *item)
{
	struct thread *thread = item;

	free_names(thread->name);
	free(thread);
}

static bool keep_thread(void *item, void *ctx)
{
	struct thread *thread = item;
	struct thread_name *name = thread->name;
	uint64_t time = *(const uint64_t *)ctx;

	if (!thread->running && time > EXIT_NS && thread->exited < time - EXIT_NS) {
		free_thread(thread);
		return false;
	}
	while (name && name->since > time)
		name = name->earlier;
	if (name) {
		free_names(name->earlier);
		name->earlier = NULL;
	}
	return true;
}

void threads_settle(struct threads *threads, uint64_t time)
{
	threads->last = NULL;
	hashset_filter(&threads->set, keep_thread, &time);
}

void threads_clear(struct threads *threads)
{
	threads->last = NULL;
	hashset_clear(&threads->set, free_thread);
}

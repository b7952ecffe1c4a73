// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/resolver.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "attribute/access_keys.h"
#include "attribute/code_keys.h"
#include "attribute/first_scans.h"
#include "attribute/locator.h"
#include "attribute/missing_names.h"
#include "attribute/resolver_state.h"
#include "attribute/stack_copy.h"

#define FORGOTTEN_UNIT_BYTES 10000
/* Samples that wait may take this much of the memory; a recording waits for them sooner. */
#define PENDING_SHARE 4
#define MAPLESS_SHARE 16
#define MIN_PENDING_BYTES (1 << 20)
/* A recording sends its questions each time so much more waits, and reads on meanwhile. */
#define SENDING_BYTES (16 << 10)
/* While answers keep coming, the samples that wait are tried again only this often. */
#define RETRY_NS (100 * NS_PER_MS)
/* Longer than the longest gap between drains, so that hot code is never asked about twice. */
#define LIVE_ANSWER_SECONDS 12
#define RECORDED_ANSWER_SECONDS 60

static bool expects_replies(const struct resolver *resolver)
{
	return resolver->locator.symbolizer.batches || jobs_are_busy(resolver->locator.jobs);
}

void resolver_guard_waits(struct resolver *resolver, struct wait_guard guard)
{
	resolver->guard = guard;
}

bool resolver_await(struct resolver *resolver, uint64_t deadline)
{
	const struct wait_guard *guard = &resolver->guard;
	struct locator *locator = &resolver->locator;
	struct pollfd fds[] = { { locator->epoll_fd, POLLIN },
				{ guard->may_wait ? guard->fd : -1, POLLIN } };

	jobs_send(locator->jobs);
	symbolizer_send(&locator->symbolizer);
	if (!expects_replies(resolver) || now_ns() >= deadline ||
	    (guard->may_wait && !guard->may_wait(guard->ctx)))
		return false;
	poll(fds, ARRAY_SIZE(fds), RETRY_NS / NS_PER_MS);
	locator_work(locator);
	return true;
}

int resolver_new(const struct resolver_options *options, struct resolver **out, struct error *err)
{
	struct resolver *resolver = calloc(1, sizeof(*resolver));
	int code;

	if (!resolver)
		return fail_memory(err);
	resolver->options = *options;
	resolver->options.max_memory = options->max_memory ?: DEFAULT_MAX_MEMORY;
	if (resolver->options.max_memory < FORGOTTEN_UNIT_BYTES)
		notice("--max-memory is only %" PRIu64
		       " bytes, so little will be named; add a unit, as in 64M",
		       options->max_memory);
	resolver->sums = options->live ? NULL : function_sums_new(options->keys);
	code = locator_init(&resolver->locator, &resolver->options, err);
	if (code) {
		resolver_free(resolver);
		return code;
	}
	if (resolver->locator.tracker.has_procfs)
		first_scans_run(resolver);
	*out = resolver;
	return 0;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	data_keys_release(&resolver->data);
	locator_release(&resolver->locator);
	buffer_release(&resolver->pending.records);
	buffer_release(&resolver->mapless.records);
	buffer_release(&resolver->offsets[0]);
	buffer_release(&resolver->offsets[1]);
	stack_key_release(&resolver->stack);
	buffer_release(&resolver->mem);
	function_sums_free(resolver->sums);
	free(resolver);
}

static const struct text *comm_of(struct resolver *resolver, const struct sample *sample)
{
	struct threads *threads = &resolver->locator.tracker.threads;
	const struct text *missing =
		sample->flags & SAMPLE_OVERFLOW ? TEXT(NAME_OVERFLOW) : TEXT(NAME_UNKNOWN);

	if (!sample->comm)
		return threads_name(threads, sample->tid, sample->time)		?:
			       threads_name(threads, sample->pid, sample->time) ?:
										  missing;
	if (strcmp(raw_bytes(sample->comm), resolver->raw_comm)) {
		strncpy(resolver->raw_comm, raw_bytes(sample->comm),
			sizeof(resolver->raw_comm) - 1);
		text_set(resolver->comm, resolver->raw_comm, TEXT_NAME);
	}
	return resolver->raw_comm[0] ? text_in(resolver->comm) : missing;
}

static void fill_keys(struct resolver *resolver, struct sample *sample, enum ip_rule rule)
{
	unsigned int keys = resolver->options.keys;
	struct locator *locator = &resolver->locator;
	union value *values = sample->keys;
	const char *unnamed_cgroup = NULL;

	values[KEY_PID].number = sample->pid;
	values[KEY_TID].number = sample->tid;
	values[KEY_CPU].number = sample->cpu;
	values[KEY_NODE].number = sample->node;
	values[KEY_DATA_NODE].number =
		sample->flags & SAMPLE_DATA_NODE ? sample->data_node : NUMBER_UNKNOWN;
	if (keys & KEY_BIT(KEY_COMM))
		values[KEY_COMM].text = comm_of(resolver, sample);
	if (keys & OWNER_KEYS)
		unnamed_cgroup = owners_fill(&locator->owners, keys, sample, &locator->waiting);
	if (unnamed_cgroup && !jobs_add(locator->jobs, REQUEST_OWNER, OWNER_QUEUE, unnamed_cgroup))
		owners_named(&locator->owners, unnamed_cgroup, NULL, false);
	if (keys & KEY_BIT(KEY_STACK))
		values[KEY_STACK].text = stack_key_spell(&resolver->stack, locator, sample, rule);
	if (keys & CODE_KEYS || rule != IP_AS_IS)
		code_keys_fill(locator, keys, rule, resolver->offsets, sample);
	else /* no key depends on the IP */
		locator->same_before = locator->same_after = UINT64_MAX;
	if (keys & DATA_KEYS)
		data_keys_fill(&resolver->data, locator, keys, sample);
	if (keys & KEY_BIT(KEY_MEM))
		values[KEY_MEM].text = access_mem(&sample->access, &resolver->mem);
	if (keys & KEY_BIT(KEY_LOCKED))
		values[KEY_LOCKED].text = access_locked(&sample->access);
}

static bool hold_for_map(struct resolver *resolver, const struct sample *sample, enum ip_rule rule)
{
	return resolver->options.live && !resolver->due && !resolver->flushing &&
	       resolver->mapless.records.size <
		       resolver->locator.symbolizer.max_memory / MAPLESS_SHARE &&
	       !pending_add(&resolver->mapless, sample, rule);
}

/* Delivers the sample, unless it lacks something that is on its way and it may wait for that. */
static bool resolve(void *ctx, const struct sample *from, enum ip_rule rule)
{
	struct resolver *resolver = ctx;
	uint64_t frames[MAX_UNWOUND_DEPTH];
	struct sample sample;

	/* With keys that sums serve, a kernel sample has nothing to ask the symbolizer meanwhile.
	 */
	if (resolver->sums && from->flags & SAMPLE_KERNEL && !resolver->flushing &&
	    kernel_is_reading(resolver->locator.kernel))
		return false;
	memcpy(&sample, from, offsetof(struct sample, keys));
	sample.probed = NULL;
	resolver->locator.waiting = resolver->locator.lacks_map = false;
	resolver->locator.same_after = 0;
	if (sample.flags & SAMPLE_STACK_COPY)
		stack_copy_unwind(&resolver->locator, &sample, frames);
	fill_keys(resolver, &sample, rule);
	if (resolver->locator.waiting && !resolver->flushing)
		return false;
	if (resolver->locator.lacks_map && hold_for_map(resolver, from, rule))
		return true;
	sample.flags |= resolver->locator.waiting ? SAMPLE_NAME_LATE : 0;
	if (resolver->sums)
		function_sums_learn(resolver->sums, &resolver->locator, from);
	missing_names_advise(&resolver->locator, &sample);
	resolver->options.deliver(resolver->options.ctx, &sample);
	return true;
}

/* Samples that wait still need the mappings of their time. */
static void settle(struct resolver *resolver)
{
	uint64_t time = resolver->settle_time;

	if (resolver->pending.records.size)
		time = MIN(time, resolver->pending.oldest);
	resolver->settle_time = 0;
	stack_key_forget(&resolver->stack);
	locator_settle(&resolver->locator, time,
		       resolver->options.live ? LIVE_ANSWER_SECONDS : RECORDED_ANSWER_SECONDS);
	data_keys_settle(&resolver->data, time);
}

static void retry(struct resolver *resolver)
{
	resolver->locator.progressed = false;
	pending_filter(&resolver->pending, resolve, resolver);
	resolver->next_retry = now_ns() + RETRY_NS;
	if (resolver->settle_time && !resolver->pending.records.size)
		settle(resolver);
}

/* Lets a sample wait for names once more, if its process or its dump has come to an end. */
static bool stop_holding(void *ctx, const struct sample *sample, enum ip_rule rule)
{
	struct resolver *resolver = ctx;
	const struct process *process =
		processes_find(&resolver->locator.tracker.processes, sample->pid, sample->time);

	if (!resolver->due && process && !process->leader_gone && !process->replaced)
		return false;
	if (pending_add(&resolver->pending, sample, rule)) {
		resolver->flushing = true;
		resolve(resolver, sample, rule);
		resolver->flushing = false;
	}
	resolver->locator.progressed = true;
	return true;
}

static void release_mapless(struct resolver *resolver)
{
	resolver->map_may_be_written = false;
	if (!resolver->mapless.records.size)
		return;
	resolver->locator.round++;
	pending_filter(&resolver->mapless, stop_holding, resolver);
}

void resolver_dump_is_due(struct resolver *resolver)
{
	resolver->due = true;
	release_mapless(resolver);
}

void resolver_work(struct resolver *resolver)
{
	struct locator *locator = &resolver->locator;

	if (resolver->map_may_be_written)
		release_mapless(resolver);
	locator_work(locator);
	if (!locator->progressed || (expects_replies(resolver) && now_ns() < resolver->next_retry))
		return;
	retry(resolver);
	jobs_send(locator->jobs);
	symbolizer_send(&locator->symbolizer);
}

bool resolver_is_busy(const struct resolver *resolver)
{
	return resolver->pending.records.size &&
	       (resolver->locator.progressed || expects_replies(resolver));
}

int resolver_fd(const struct resolver *resolver)
{
	return resolver->locator.epoll_fd;
}

uint64_t resolver_deadline(const struct resolver *resolver)
{
	const struct locator *locator = &resolver->locator;

	if (locator->progressed && !expects_replies(resolver))
		return 0;
	if (locator->symbolizer.batches || resolver_is_busy(resolver))
		return now_ns() + RETRY_NS;
	/* What a stalled queue or the budget holds back. */
	return locator->objects.asking || jobs_are_unfinished(locator->jobs) ?
		       now_ns() + NS_PER_SECOND :
		       NEVER;
}

static void flush_pending(struct resolver *resolver, bool wait)
{
	resolver_dump_is_due(resolver);
	resolver->due = resolver->pending.records.size;
	if (!resolver->due)
		return;
	for (resolver_work(resolver); wait && resolver_is_busy(resolver); resolver_work(resolver))
		resolver_await(resolver, NEVER);
	resolver->due = false;
	resolver->flushing = true;
	retry(resolver);
	resolver->flushing = false;
	for (struct object *object = resolver->locator.objects.asking; object;
	     object = object->next)
		object_cancel(object);
}

static bool await_progress(struct resolver *resolver)
{
	while (resolver_await(resolver, NEVER))
		;
	return resolver->locator.progressed;
}

/* Waits for no more answers than it must, since the next samples can be read meanwhile. */
static void make_room(struct resolver *resolver, size_t limit)
{
	locator_work(&resolver->locator);
	do
		retry(resolver);
	while (resolver->pending.records.size > limit / 2 && await_progress(resolver));
	if (resolver->pending.records.size > limit / 4 * 3)
		flush_pending(resolver, true);
}

void resolver_sample(struct resolver *resolver, const struct sample *sample, enum ip_rule rule)
{
	const struct resolver_options *options = &resolver->options;
	size_t limit =
		MAX(options->live ? options->max_memory / PENDING_SHARE : 0, MIN_PENDING_BYTES);
	size_t before = resolver->pending.records.size;

	/* Settling drops the answers that were short of memory, and must not come between. */
	if (resolver->drained && resolver->settle_time)
		settle(resolver);
	resolver->locator.round += resolver->drained;
	resolver->drained = false;
	if (resolve(resolver, sample, rule))
		return;
	if (resolver->pending.records.size < limit &&
	    !pending_add(&resolver->pending, sample, rule)) {
		/* Or the first of many batches of answers would have them all tried again. */
		if (options->live && !before)
			resolver->next_retry = now_ns() + RETRY_NS;
		if (!options->live && resolver->pending.records.size >= limit)
			make_room(resolver, limit);
		else if (!options->live &&
			 resolver->pending.records.size / SENDING_BYTES != before / SENDING_BYTES)
			locator_work(&resolver->locator);
		return;
	}
	resolver->flushing = true;
	resolve(resolver, sample, rule);
	resolver->flushing = false;
}

uint64_t resolver_place(struct resolver *resolver, const struct sample *sample, uint64_t changed)
{
	return function_sums_place(resolver->sums, &resolver->locator.tracker, sample, changed);
}

bool resolver_add_at(struct resolver *resolver, uint64_t place, uint64_t samples, uint64_t period,
		     uint64_t cost)
{
	return function_sums_add(resolver->sums, place, samples, period, cost);
}

static void take_sum(void *ctx, const struct sample *sample)
{
	resolver_sample(ctx, sample, IP_AS_IS);
}

void resolver_flush(struct resolver *resolver, bool wait)
{
	flush_pending(resolver, wait);
	if (!resolver->sums)
		return;
	function_sums_flush(resolver->sums, take_sum, resolver);
	flush_pending(resolver, wait);
}

void resolver_sideband(struct resolver *resolver, const struct sideband *record)
{
	/* Without timestamps there is no history in which a sample could find its mappings. */
	if (!resolver->options.live && (function_sums_outdated(resolver->sums, record->time) ||
					record->time <= resolver->pending.newest))
		resolver_flush(resolver, true);
	if (record->kind == SIDEBAND_EXIT || record->kind == SIDEBAND_EXEC) {
		const struct process *process =
			processes_latest(&resolver->locator.tracker.processes, record->pid);

		resolver->map_may_be_written |=
			process && process->awaits_map && record->tid == record->pid;
	}
	locator_sideband(&resolver->locator, record);
}

void resolver_settle(struct resolver *resolver, uint64_t time)
{
	if (resolver->map_may_be_written)
		release_mapless(resolver);
	if (!resolver->options.live)
		resolver_flush(resolver, true);
	resolver->settle_time = time;
	resolver->drained = resolver->options.live;
	if (resolver->settle_time && !resolver->pending.records.size)
		settle(resolver);
}

bool resolver_take_news(struct resolver *resolver)
{
	bool news = resolver->locator.has_news;

	resolver->locator.has_news = false;
	return news;
}

void resolver_limit_cpu(struct resolver *resolver, double cpus)
{
	resolver->locator.symbolizer.max_cpu = cpus;
}

void resolver_limit_memory(struct resolver *resolver, uint64_t bytes)
{
	resolver->locator.symbolizer.max_memory = bytes;
}

uint64_t resolver_opener_cpu_ns(struct resolver *resolver)
{
	return jobs_cpu_ns(resolver->locator.jobs);
}

uint64_t resolver_symbolizer_cpu_ns(struct resolver *resolver)
{
	return process_clock_read(&resolver->locator.symbolizer.clock);
}

uint64_t resolver_scan_cpu_ns(const struct resolver *resolver)
{
	return resolver->locator.scan_ns;
}

void resolver_shrink(struct resolver *resolver, uint64_t time, size_t least)
{
	struct locator *locator = &resolver->locator;
	struct object *object;
	size_t cursor = 0;

	stack_key_forget(&resolver->stack);
	tracker_shrink(&locator->tracker, time, least);
	while ((object = hashset_next(&locator->objects.by_number, &cursor)))
		object_forget(object);
	locator->progressed = true;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/batch.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "arch/host.h"
#include "collect/spe/owners.h"
#include "util/array.h"
#include "util/clock.h"

#define TEST_PERIOD 4096
#define TEST_NS (NS_PER_MS / 5)
#define CLOCK_READINGS 3
#define ASKED_SLOTS 256

struct held_sample {
	uint64_t ip, address, data_src;
	uint64_t time; /* ticks until it is completed; 0 if the record had none */
	uint32_t period;
	int32_t thread; /* -1 if the record named none */
	int32_t cpu;
	uint16_t latency;
	uint8_t stream;
	bool kernel;
};

struct moment {
	uint64_t ticks, ns;
};

struct spe_batch {
	struct program *program;
	struct held_sample *samples;
	size_t count, completed, capacity;
	struct thread_owners owners;
	/* NTP steers our clock, so its rate against the ticks is measured over a second or two. */
	struct moment older, newer;
	uint64_t counters[MAX_STREAMS][COUNTER_COUNT];
};

/* The tightest of a few readings, since an interrupt may come between the two clocks. */
static struct moment present_moment(void)
{
	uint64_t least = UINT64_MAX;
	struct moment best = { 0 };

	for (int i = 0; i < CLOCK_READINGS; i++) {
		uint64_t before = host_ticks(), ns = now_ns(), spread = host_ticks() - before;

		if (spread < least)
			best = (struct moment){ before + spread / 2, ns };
		least = MIN(least, spread);
	}
	return best;
}

static void note_anonymous(const struct aux_setup *setup, const struct spe_family *family,
			   const struct spe_record *record, uint64_t period)
{
	*(bool *)setup->ctx |= !(record->has & SPE_HAS_THREAD);
}

/* Nothing else tells how the kernel was configured. If the trial fails, the real open says why. */
static bool hides_threads(const struct stream *stream)
{
	bool anonymous = false;
	const struct aux_setup setup = {
		.attr = { .type = stream->attr.type,
			  .disabled = 1,
			  .sample_period = MAX(stream->min_period, TEST_PERIOD) },
		.cpu = sched_getcpu(),
		.ctx = &anonymous,
		.record = note_anonymous,
	};
	uint64_t counters[COUNTER_COUNT] = { 0 };
	struct aux_buffer *buffer;

	if (aux_buffer_new(&setup, &buffer))
		return false;
	aux_buffer_enable(buffer, true);
	for (uint64_t end = now_ns() + TEST_NS; now_ns() < end;)
		continue;
	aux_buffer_enable(buffer, false);
	aux_buffer_read(buffer, false, &(struct aux_totals){ 0 }, counters);
	aux_buffer_free(buffer);
	return anonymous;
}

int spe_batch_new(struct program *program, const struct stream *stream, struct spe_batch **out,
		  struct error *err)
{
	struct spe_batch *batch;

	if (hides_threads(stream))
		return fail(err, -EOPNOTSUPP,
			    "no usable memory PMU: SPE's records name no thread on this kernel\n"
			    "Boot one with CONFIG_PID_IN_CONTEXTIDR, or use --source timer.");
	batch = calloc(1, sizeof(*batch));
	if (!batch)
		return fail_memory(err);
	batch->program = program;
	batch->older = batch->newer = present_moment();
	*out = batch;
	return 0;
}

void spe_batch_free(struct spe_batch *batch)
{
	if (!batch)
		return;
	thread_owners_clear(&batch->owners);
	free(batch->samples);
	free(batch);
}

void spe_batch_add(const struct aux_setup *setup, const struct spe_family *family,
		   const struct spe_record *record, uint64_t period)
{
	struct spe_batch *batch = setup->ctx;

	if (!(record->has & SPE_HAS_ACCESS))
		batch->counters[setup->stream][COUNTER_NOT_MEMORY]++;
	else if (array_reserve(&batch->samples, &batch->capacity, batch->count + 1,
			       sizeof(*batch->samples)))
		batch->counters[setup->stream][COUNTER_MEMORY]++;
	else
		batch->samples[batch->count++] = (struct held_sample){
			.ip = record->ip,
			.address = record->address,
			.data_src = spe_data_src(family, record),
			.time = record->ticks,
			.period = period,
			.thread = record->has & SPE_HAS_THREAD ? record->tid : -1,
			.cpu = (int32_t)setup->cpu,
			.latency = record->latency,
			.stream = setup->stream,
			.kernel = record->kernel,
		};
}

static uint64_t time_of(const struct moment *then, const struct moment *now, uint64_t ticks)
{
	double age;

	if (!ticks || ticks >= now->ticks || now->ticks <= then->ticks)
		return now->ns;
	age = (double)(now->ticks - ticks) * (double)(now->ns - then->ns) /
	      (double)(now->ticks - then->ticks);
	return now->ns - (uint64_t)MIN(age, (double)now->ns);
}

void spe_batch_complete(struct spe_batch *batch)
{
	struct moment now = present_moment();
	int32_t asked[ASKED_SLOTS];

	memset(asked, -1, sizeof(asked));
	for (; batch->completed < batch->count; batch->completed++) {
		struct held_sample *sample = &batch->samples[batch->completed];
		int32_t *slot = &asked[(uint32_t)sample->thread % ASKED_SLOTS];

		sample->time = time_of(&batch->older, &now, sample->time);
		/* One that has ended since has left its cell already. */
		if (*slot != sample->thread)
			program_ask_thread(batch->program, sample->thread);
		*slot = sample->thread;
	}
	if (now.ns - batch->newer.ns >= NS_PER_SECOND) {
		batch->older = batch->newer;
		batch->newer = now;
	}
}

bool spe_batch_is_filling(const struct spe_batch *batch)
{
	return batch->count >= program_settings(batch->program)->capacity[CELL_MAP];
}

void spe_batch_add_owner(struct spe_batch *batch, const struct sample *cell)
{
	thread_owners_add(&batch->owners, cell);
}

static void visit(struct spe_batch *batch, const struct held_sample *held,
		  const struct spe_visitor *visitor)
{
	const struct settings *settings = program_settings(batch->program);
	const struct thread_owner *owner =
		thread_owners_find(&batch->owners, held->thread, held->time);
	struct sample sample = {
		.flags = held->kernel ? SAMPLE_KERNEL : 0,
		.time = held->time,
		.pid = -1,
		.tid = -1,
		.cpu = settings->want_cpu ? held->cpu : -1,
		.ip = held->ip,
		.address = settings->want_address ? held->address : 0,
		.access = classify(held->data_src),
		.samples = 1,
		.period = held->period,
		.cost = (uint64_t)held->period * (settings->weigh ? MAX(held->latency, 1) : 1),
	};

	sample.flags |= sample.address ? SAMPLE_ADDRESS : 0;
	if (owner) {
		if (!owner->wanted)
			return;
		sample.pid = owner->pid;
		sample.tid = owner->tid;
		sample.comm = raw_of(owner->comm);
		sample.cgroup = raw_of(owner->cgroup);
		sample.cgroup_v1 = raw_of(owner->cgroup_v1);
	} else if (settings->pid_count || settings->descendants || settings->cgroup_id) {
		/* Its thread found no cell, so we cannot tell whether the filters want it. */
		batch->counters[held->stream][COUNTER_MAP]++;
		return;
	}
	visitor->sample(visitor->ctx, held->stream, &sample);
}

void spe_batch_drain(struct spe_batch *batch, const struct spe_visitor *visitor)
{
	thread_owners_settle(&batch->owners);
	for (size_t i = 0; i < batch->count; i++)
		visit(batch, &batch->samples[i], visitor);
	batch->count = batch->completed = 0;
	for (unsigned int stream = 0; stream < MAX_STREAMS; stream++)
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			visitor->count(visitor->ctx, stream, counter,
				       batch->counters[stream][counter]);
	memset(batch->counters, 0, sizeof(batch->counters));
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/recording.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/spe/access.h"
#include "collect/spe/history.h"
#include "util/error.h"

#define AUX_KIND_SPE 4
#define VERSION_1_WORDS 2
#define CPU_MAGIC 0x1010101010101010ULL
#define MAX_PMUS 8
#define TIME_SLACK_NS NS_PER_SECOND
#define SAMPLE_FIELDS                                                             \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

/* The body of RECORD_TIME_CONV, which older versions of perf end after .zero. */
struct tick_clock {
	uint64_t shift, mult, zero, cycles, mask;
	uint8_t has_zero, is_short;
};

struct core {
	uint64_t midr, pmu_type;
};

struct pmu_tables {
	uint64_t type;
	bool own_clock; /* its records' times are not on the clock that ticks convert to */
	struct recorded_event *events[SPE_TABLES];
};

struct known_access {
	uint64_t key;
	const struct spe_family *family;
	struct access access;
};

struct spe_recording {
	struct samples *samples;
	struct metadata *metadata;
	bool present;
	struct tick_clock clock;
	struct core any_core;
	struct hashset cores; /* by CPU; only version 2 lists them */
	struct pmu_tables pmus[MAX_PMUS];
	size_t pmu_count;
	struct history processes; /* of each thread */
	struct history threads;	  /* of each CPU */
	bool names_threads;	  /* the records do, so context switches need not be kept */
	bool lacks_model;	  /* some data came from a CPU whose MIDR the file does not give */
	uint64_t untimed, ownerless;
	uint64_t oldest, newest; /* of the kernel's records; 0 while none had a time */
	uint64_t last_time;	 /* of the latest sample */
	struct known_access accesses[256];
	/* Of the data at hand. */
	struct spe_decoder decoder;
	const struct spe_family *family;
	const struct pmu_tables *pmu;
	int32_t cpu, tid;
	uint64_t ordinal;
	struct sample_fields fields; /* kept, since most of it stays zero */
};

int spe_recording_new(struct samples *samples, struct spe_recording **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->samples = samples;
	(*out)->metadata = samples->metadata;
	return 0;
}

void spe_recording_free(struct spe_recording *spe)
{
	if (!spe)
		return;
	hashset_clear(&spe->cores, free);
	history_clear(&spe->processes);
	history_clear(&spe->threads);
	free(spe);
}

bool spe_recording_is_present(const struct spe_recording *spe)
{
	return spe->present;
}

/* The counts in it let later versions of perf add words. */
static int read_version_2(struct spe_recording *spe, struct cursor *body)
{
	uint64_t header_words = cursor_u64(body), type = cursor_u64(body), count = cursor_u64(body);
	bool alike = true;

	cursor_take(body, header_words - 4, sizeof(uint64_t));
	spe->any_core = (struct core){ 0, type };
	for (; count && cursor_u64(body) == CPU_MAGIC; count--) {
		uint64_t cpu = cursor_u64(body), words = cursor_u64(body);
		struct core *core =
			hashset_get(&spe->cores, hash_number(cpu), NULL, NULL, sizeof(*core));

		if (!core)
			return -ENOMEM;
		core->midr = cursor_u64(body);
		core->pmu_type = cursor_u64(body);
		cursor_take(body, words - 2, sizeof(uint64_t));
		alike &= !spe->any_core.midr ||
			 spe_family_of(spe->any_core.midr) == spe_family_of(core->midr);
		spe->any_core.midr = core->midr;
	}
	/* A thread's own buffer does not say which kind of core filled it. */
	if (!alike)
		spe->any_core.midr = UINT64_MAX;
	spe->present = !count && !body->overrun;
	return 0;
}

static int read_info(struct spe_recording *spe, struct cursor body)
{
	/* Once data has been skipped, all of it is. */
	if ((uint32_t)cursor_u64(&body) != AUX_KIND_SPE || spe->present || spe->metadata->has_aux)
		return 0;
	if (body.left != VERSION_1_WORDS * sizeof(uint64_t))
		return cursor_u64(&body) == 2 ? read_version_2(spe, &body) : 0;
	spe->any_core.pmu_type = cursor_u64(&body);
	spe->present = true;
	return 0;
}

static const struct core *core_of(const struct spe_recording *spe, int32_t cpu)
{
	return hashset_find(&spe->cores, hash_number(cpu), NULL, NULL) ?: &spe->any_core;
}

static const struct pmu_tables *pmu_of(const struct spe_recording *spe, int32_t cpu)
{
	for (size_t i = 0; i < spe->pmu_count; i++)
		if (spe->pmus[i].type == core_of(spe, cpu)->pmu_type)
			return &spe->pmus[i];
	return NULL;
}

/* Adds the two events of the CPU's PMU, unless they are there. */
static int add_tables(struct spe_recording *spe, int32_t cpu)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_RAW,
					      .sample_type = SAMPLE_FIELDS,
					      .sample_id_all = 1 };
	struct events *events = &spe->metadata->events;
	struct pmu_tables pmu = { core_of(spe, cpu)->pmu_type };
	const char *name = SPE_PMU;

	if (pmu_of(spe, cpu))
		return 0;
	if (spe->pmu_count == MAX_PMUS)
		return -EFBIG;
	for (size_t i = 0; i < events->count; i++) {
		const struct recorded_event *recorded = events->list[i];

		if (recorded->attr.type != pmu.type)
			continue;
		pmu.own_clock |= recorded->attr.use_clockid;
		if (!strncmp(recorded->name, SPE_PMU, strlen(SPE_PMU)))
			name = recorded->name;
	}
	for (int table = 0; table < SPE_TABLES; table++) {
		int result = events_add(events, &attr, sizeof(attr), (struct cursor){ 0 });
		struct recorded_event *event;

		if (result)
			return result;
		pmu.events[table] = event = events->list[events->count - 1];
		snprintf(event->name, sizeof(event->name), "%s", spe_table_names[table]);
		snprintf(event->pmu, sizeof(event->pmu), "%.*s", (int)strcspn(name, "/"), name);
	}
	spe->pmus[spe->pmu_count++] = pmu;
	return 0;
}

static int note_flags(struct spe_recording *spe, int32_t cpu, struct cursor body)
{
	int result = add_tables(spe, cpu);

	cursor_take(&body, 2, sizeof(uint64_t)); /* offset and size */
	if (!result)
		spe_count_flags(cursor_u64(&body), pmu_of(spe, cpu)->events[SPE_LOADS]->counters);
	return result;
}

struct trace_header {
	uint64_t size, offset, reference;
	int32_t index, tid, cpu;
};

static struct trace_header trace_header_of(const struct record *record)
{
	struct cursor body = record_body(record);
	struct trace_header header = { .tid = -1, .cpu = -1 };

	memcpy(&header, body.at, MIN(body.left, sizeof(header)));
	return header;
}

static int note_switch(struct spe_recording *spe, int32_t cpu, uint64_t time, int32_t tid)
{
	return spe->names_threads || cpu < 0 ? 0 : history_add(&spe->threads, cpu, time, tid);
}

/* The kernel's records that tell which process a thread is in, or which thread a CPU runs. */
static int note_kernel_record(struct spe_recording *spe, const struct record *record)
{
	const struct events *events = &spe->metadata->events;
	uint64_t time = events_record_time(events, record);
	struct cursor body = record_body(record);
	int32_t pid = (int32_t)cursor_u32(&body), tid = (int32_t)cursor_u32(&body), cpu, writer;
	bool leaving = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (time) {
		spe->oldest = MIN(spe->oldest ?: time, time);
		spe->newest = MAX(spe->newest, time);
	}
	events_record_place(events, record, &cpu, &writer);
	switch (record->header.type) {
	case PERF_RECORD_AUX:
		return note_flags(spe, cpu, record_body(record));
	case PERF_RECORD_FORK:
		return history_add(&spe->processes, (int32_t)cursor_u32(&body), time, pid);
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return history_add(&spe->processes, tid, time, pid);
	case PERF_RECORD_SWITCH:
		return leaving ? 0 : note_switch(spe, cpu, time, writer);
	case PERF_RECORD_SWITCH_CPU_WIDE:
		/* It names the other thread: the next, or the last. */
		return history_add(&spe->processes, tid, time, pid) ?:
			       note_switch(spe, cpu, time, leaving ? tid : writer);
	case PERF_RECORD_ITRACE_START:
		return history_add(&spe->processes, tid, time, pid) ?:
			       note_switch(spe, cpu, time, tid);
	default:
		return 0;
	}
}

int spe_recording_note(struct spe_recording *spe, const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->header.type == RECORD_TIME_CONV)
		memcpy(&spe->clock, body.at, MIN(body.left, sizeof(spe->clock)));
	if (record->header.type == RECORD_AUXTRACE_INFO)
		return read_info(spe, body);
	if (!spe->present)
		return 0;
	if (record->header.type == RECORD_AUXTRACE)
		return add_tables(spe, trace_header_of(record).cpu);
	return note_kernel_record(spe, record);
}

void spe_recording_begin(struct spe_recording *spe, const struct record *record)
{
	struct trace_header header = trace_header_of(record);
	uint64_t midr = core_of(spe, header.cpu)->midr ?: spe->metadata->midr;

	spe->cpu = header.cpu;
	spe->tid = header.tid;
	spe->family = spe_family_of(midr);
	spe->lacks_model |= !midr;
	spe->pmu = pmu_of(spe, header.cpu);
	spe->decoder.offset = header.offset;
	/* Where order stands in for time, all this data has one place among the records. */
	spe->ordinal = ordinal_time(spe->samples->seen++, true);
}

/* Without a time of its own, a sample sees the processes as they were when perf read its data. */
static uint64_t time_of(struct spe_recording *spe, const struct spe_record *record)
{
	const struct tick_clock *clock = &spe->clock;
	uint64_t ticks = record->ticks;

	if (!(record->has & SPE_HAS_TICKS) || !clock->mult || clock->shift >= 64 ||
	    spe->pmu->own_clock) {
		spe->untimed++;
		return spe->metadata->newest;
	}
	if (clock->is_short)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + (uint64_t)((unsigned __int128)ticks * clock->mult >> clock->shift);
}

static int32_t thread_of(struct spe_recording *spe, const struct spe_record *record, uint64_t time)
{
	if (record->has & SPE_HAS_THREAD) {
		spe->names_threads = true;
		return record->tid;
	}
	return history_find(&spe->threads, spe->cpu, time, spe->tid);
}

/* Few records differ in what this depends on, but they come in an order that no CPU foresees. */
static struct access access_of(struct spe_recording *spe, const struct spe_record *record)
{
	uint64_t key = (uint64_t)record->events << 32 | (uint64_t)record->source << 16 |
		       record->operation << 8 | record->has;
	struct known_access *known = &spe->accesses[hash_number(key) % ARRAY_SIZE(spe->accesses)];

	if (known->key != key || known->family != spe->family)
		*known = (struct known_access){ key, spe->family,
						classify(spe_data_src(spe->family, record)) };
	return known->access;
}

static bool is_about(uint64_t time, uint64_t from, uint64_t to)
{
	return time - from + TIME_SLACK_NS <= to - from + 2 * TIME_SLACK_NS;
}

static void add_record(struct spe_recording *spe, const struct spe_record *record)
{
	struct sample_fields *fields = &spe->fields;
	struct sample *sample = &spe->samples->sample;
	uint64_t time = time_of(spe, record);
	int32_t tid = thread_of(spe, record, time);

	sample->flags = record->kernel ? SAMPLE_KERNEL : 0;
	sample->time = spe->metadata->events.timed ? time : spe->ordinal;
	sample->pid = history_find(&spe->processes, tid, time, tid ? -1 : 0);
	sample->tid = tid;
	sample->cpu = spe->cpu;
	sample->ip = record->ip;
	sample->address = record->address;
	sample->page_size = 0;
	fields->time = time;
	fields->weight = record->latency;
	fields->access = access_of(spe, record);
	/* SPE data has no checksum, so another record must bear a time out. */
	fields->stray_time = !is_about(time, spe->last_time, spe->last_time) &&
			     !is_about(time, spe->oldest, spe->newest);
	spe->last_time = time;
	spe->ownerless += tid < 0;
	samples_add_parsed(spe->samples, spe->pmu->events[spe_table_of(record)], fields);
}

int spe_recording_add(struct spe_recording *spe, const char *bytes, size_t size)
{
	const uint8_t *at = (const uint8_t *)bytes, *end = at + size;
	const struct spe_record *record;

	if (!spe->pmu)
		return -ESTALE; /* the file changed since it was first read */
	while ((record = spe_decode(&spe->decoder, &at, end))) {
		if (record->has & SPE_HAS_ACCESS)
			add_record(spe, record);
		else
			spe->pmu->events[SPE_LOADS]->counters[COUNTER_NOT_MEMORY]++;
	}
	return 0;
}

/* perf copies a buffer up to its head, where no sound record is open. */
void spe_recording_end(struct spe_recording *spe)
{
	uint64_t damaged = spe_decoder_finish(&spe->decoder);

	if (spe->pmu)
		spe->pmu->events[SPE_LOADS]->counters[COUNTER_DAMAGED] += damaged;
}

void spe_recording_note_gaps(const struct spe_recording *spe)
{
	const char *name = spe->samples->input->name;

	if (spe->untimed && spe->metadata->events.timed)
		notice("warning: %s: %" PRIu64
		       " SPE samples have no usable time, so some names may be wrong; record with ts_enable=1 and without -k",
		       name, spe->untimed);
	/* Version 1 has it only at the end of the file, which perf writes last. */
	if (spe->lacks_model)
		notice("warning: %s does not name its CPU, so SPE's data sources cannot be read and peer snoops may show as Other; let perf record finish, and copy the whole file",
		       name);
	if (spe->ownerless)
		notice("warning: %s: %" PRIu64
		       " SPE samples name no thread; record with --switch-events, or as root on a kernel with CONFIG_PID_IN_CONTEXTIDR",
		       name, spe->ownerless);
}

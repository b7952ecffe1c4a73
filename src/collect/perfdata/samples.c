// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/samples.h"

#include "collect/perfdata/names.h"

#define WORD sizeof(uint64_t)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define EARLY_FIELDS                                                                    \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)

/* Newer than the oldest headers that we build with. */
#define BRANCH_COUNTERS (1ULL << 19)

static inline uint64_t word_if(struct cursor *body, uint64_t present)
{
	return present ? cursor_u64(body) : 0;
}

static struct cursor take_words(struct cursor *body, uint64_t count, size_t words_each)
{
	const char *start = cursor_take(body, count, words_each * WORD);

	return (struct cursor){ start, start ? count * words_each * WORD : 0 };
}

/* A group has its times ahead of all counters; a lone counter has them behind its value. */
static struct cursor take_readings(struct cursor *body, uint64_t format)
{
	size_t words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	size_t times = __builtin_popcountll(format & READ_TIMES);
	uint64_t count;

	if (!(format & PERF_FORMAT_GROUP))
		return take_words(body, 1, words + times);
	count = cursor_u64(body);
	cursor_take(body, times, WORD);
	return take_words(body, count, words);
}

static void skip_branches(struct cursor *body, uint64_t type)
{
	uint64_t count = cursor_u64(body);

	word_if(body, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_take(body, count, sizeof(struct perf_branch_entry));
	if (type & BRANCH_COUNTERS)
		cursor_take(body, count, WORD);
}

static struct cursor take_registers(struct cursor *body, uint64_t mask, uint64_t *abi)
{
	*abi = cursor_u64(body);
	return take_words(body, *abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : __builtin_popcountll(mask),
			  1);
}

/* The bytes are followed by how many of them were filled. */
static struct cursor take_user_stack(struct cursor *body)
{
	uint64_t size = cursor_u64(body);
	const char *start = cursor_take(body, size, 1);
	uint64_t filled = word_if(body, size);

	return (struct cursor){ start, MIN(size, filled) };
}

/* In the order in which the kernel writes them, which is not that of their bits. */
static bool parse_late_fields(const struct perf_event_attr *attr, struct cursor body,
			      struct sample *sample, struct sample_fields *fields)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		fields->readings = take_readings(&body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		fields->callchain = take_words(&body, cursor_u64(&body), 1);
	if (type & PERF_SAMPLE_RAW)
		cursor_take(&body, cursor_u32(&body), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		fields->user.registers =
			take_registers(&body, attr->sample_regs_user, &fields->user.abi);
	if (type & PERF_SAMPLE_STACK_USER)
		fields->user.stack = take_user_stack(&body);
	fields->weight = word_if(&body, type & PERF_SAMPLE_WEIGHT_TYPE);
	if (!(type & PERF_SAMPLE_WEIGHT))
		fields->weight = (uint32_t)fields->weight;
	if (type & PERF_SAMPLE_DATA_SRC)
		fields->access = classify(cursor_u64(&body));
	word_if(&body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(&body, attr->sample_regs_intr, &(uint64_t){ 0 });
	word_if(&body, type & PERF_SAMPLE_PHYS_ADDR);
	fields->cgroup = word_if(&body, type & PERF_SAMPLE_CGROUP);
	sample->page_size = word_if(&body, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	return !body.overrun;
}

static uint8_t place_field(uint8_t *end, uint64_t present)
{
	return present ? (*end += WORD) - WORD : 0;
}

static struct early_fields place_early_fields(uint64_t type)
{
	struct early_fields early = { .end = sizeof(struct perf_event_header) };

	place_field(&early.end, type & PERF_SAMPLE_IDENTIFIER);
	early.ip = place_field(&early.end, type & PERF_SAMPLE_IP);
	early.task = place_field(&early.end, type & PERF_SAMPLE_TID);
	early.time = place_field(&early.end, type & PERF_SAMPLE_TIME);
	early.address = place_field(&early.end, type & PERF_SAMPLE_ADDR);
	place_field(&early.end, type & PERF_SAMPLE_ID);
	place_field(&early.end, type & PERF_SAMPLE_STREAM_ID);
	early.cpu = place_field(&early.end, type & PERF_SAMPLE_CPU);
	early.period = place_field(&early.end, type & PERF_SAMPLE_PERIOD);
	return early;
}

static inline uint64_t field_or(const struct record *record, uint8_t offset, uint64_t missing)
{
	return offset ? load_u64(record->bytes + offset) : missing;
}

/* False if @record is too short for what its event promises. */
static bool parse_fields(const struct recorded_event *event, const struct record *record,
			 struct sample *sample, struct sample_fields *fields)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct early_fields *early = &event->early;
	struct cursor late = record_body(record);
	uint64_t task;

	if (!cursor_take(&late, early->end - sizeof(record->header), 1))
		return false;
	sample->ip = field_or(record, early->ip, 0);
	task = field_or(record, early->task, UINT64_MAX);
	sample->pid = (int32_t)task;
	sample->tid = (int32_t)(task >> 32);
	fields->time = field_or(record, early->time, 0);
	sample->address = field_or(record, early->address, 0);
	sample->cpu = (int32_t)field_or(record, early->cpu, UINT64_MAX);
	fields->period = field_or(record, early->period, attr->sample_period);
	fields->weight = fields->cgroup = sample->page_size = 0;
	fields->readings.left = fields->callchain.left = fields->user.stack.left = 0;
	fields->user.abi = PERF_SAMPLE_REGS_ABI_NONE;
	fields->stray_time = false;
	fields->access = access_unknown();
	return !(attr->sample_type & ~(uint64_t)EARLY_FIELDS) ||
	       parse_late_fields(attr, late, sample, fields);
}

/* Only on x86 is it known where the timer interrupts: behind the instruction that waited. */
static enum ip_rule rule_of(const struct metadata *metadata, const struct perf_event_attr *attr)
{
	bool is_timer =
		attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						     attr->config == PERF_COUNT_SW_TASK_CLOCK);

	return is_timer && metadata->is_x86 ? IP_AFTER : IP_AS_IS;
}

int samples_declare(struct samples *samples, const struct sink *sink)
{
	const struct events *events = &samples->metadata->events;

	for (; samples->declared < events->count; samples->declared++) {
		struct recorded_event *recorded = events->list[samples->declared];
		uint64_t type = recorded->attr.sample_type;
		struct event event = { .ip_rule = rule_of(samples->metadata, &recorded->attr) };
		int number;

		recorded->early = place_early_fields(type);
		if (!recorded->name[0])
			attr_name(&recorded->attr, recorded->name, sizeof(recorded->name));
		event_set_source(&event, "file");
		text_set(event.name, recorded->name, TEXT_NAME);
		text_set(event.pmu, recorded->pmu, TEXT_NAME);
		if (type & PERF_SAMPLE_DATA_SRC) {
			event.measured = PMU_GROUPS;
			event.weighted = samples->input->weigh && (type & PERF_SAMPLE_WEIGHT_TYPE);
		}
		number = sink->event(sink->ctx, &event);
		if (number < 0)
			return number;
		recorded->number = number;
	}
	return 0;
}

static unsigned int mode_flags(const struct record *record)
{
	switch (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return SAMPLE_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return SAMPLE_GUEST;
	default:
		return 0;
	}
}

/* What the view does not need is left out, so that more samples are equal. */
static inline void keep_needed(const struct samples *samples, const struct sample_fields *fields,
			       struct sample *sample)
{
	unsigned int needs = samples->input->needs;

	sample->cpu = needs & NEED_CPU ? MAX(sample->cpu, -1) : -1;
	sample->node =
		(uint32_t)sample->cpu < MAX_CPUS ? samples->metadata->nodes[sample->cpu] - 1 : -1;
	sample->cgroup = (needs & NEED_CGROUP) && fields->cgroup ?
				 metadata_cgroup(samples->metadata, fields->cgroup) :
				 NULL;
	sample->address = needs & NEED_ADDRESS ? sample->address : 0;
	sample->flags |= sample->address ? SAMPLE_ADDRESS : 0;
	sample->page_size = needs & NEED_PAGE_SIZE ? sample->page_size : 0;
}

static inline void add_one(struct samples *samples, struct recorded_event *event,
			   const struct sample_fields *fields)
{
	const struct input_file *input = samples->input;
	struct timeline *timeline = samples->metadata->timeline;
	uint64_t wall = fields->time + samples->metadata->wall_offset;
	struct sample *sample = &samples->sample;

	if (wall < input->since_ns || (input->until_ns && wall > input->until_ns))
		return;
	sample->event = event->number;
	sample->samples = 1;
	if (event->attr.sample_type & PERF_SAMPLE_DATA_SRC) {
		sample->access = fields->access;
		sample->period = 1;
		sample->cost = input->weigh ? MAX(fields->weight, 1) : 1;
	} else {
		sample->access = access_unknown();
		sample->period = sample->cost = fields->period;
	}
	if (fields->time && fields->time != UINT64_MAX && !fields->stray_time) {
		samples->first = MIN(samples->first ?: UINT64_MAX, fields->time);
		samples->last = MAX(samples->last, fields->time);
	}
	event->sampled = true;
	if ((input->needs & NEED_STACK) && (fields->callchain.left || fields->user.stack.left))
		callchain_add_sample(&samples->deferred, timeline, event, sample, fields->callchain,
				     &fields->user);
	else
		timeline_sample(timeline, sample);
}

/* A leader samples for its group: each counter that moved gets a sample, as large as the move. */
static int add_readings(struct samples *samples, const struct perf_event_attr *leader,
			struct sample_fields *fields)
{
	struct events *events = &samples->metadata->events;
	int32_t tid = leader->inherit ? samples->sample.tid : 0;
	uint64_t format = leader->read_format;

	for (struct cursor *readings = &fields->readings; readings->left;) {
		uint64_t value = cursor_u64(readings), id;
		struct recorded_event *member;

		if (!(format & PERF_FORMAT_GROUP))
			cursor_take(readings, __builtin_popcountll(format & READ_TIMES), WORD);
		id = cursor_u64(readings);
		word_if(readings, format & PERF_FORMAT_LOST);
		member = events_find(events, id);
		if (!member)
			samples->orphans++;
		else if (events_advance(events, id, tid, value, &fields->period))
			return -ENOMEM;
		else if (fields->period)
			add_one(samples, member, fields);
	}
	return 0;
}

void samples_add_parsed(struct samples *samples, struct recorded_event *event,
			const struct sample_fields *fields)
{
	keep_needed(samples, fields, &samples->sample);
	add_one(samples, event, fields);
}

int samples_add(struct samples *samples, const struct record *record)
{
	struct events *events = &samples->metadata->events;
	struct recorded_event *event = events_of_sample(events, record_body(record));
	struct sample *sample = &samples->sample;
	uint64_t ordinal = ordinal_time(samples->seen++, true);
	struct sample_fields fields;

	if (!event) {
		samples->orphans++;
		return 0;
	}
	if (!parse_fields(event, record, sample, &fields))
		return -EBADMSG;
	sample->flags = mode_flags(record);
	sample->time = events->timed ? fields.time : ordinal;
	keep_needed(samples, &fields, sample);
	if (fields.readings.left && (event->attr.read_format & PERF_FORMAT_ID))
		return add_readings(samples, &event->attr, &fields);
	add_one(samples, event, &fields);
	return 0;
}

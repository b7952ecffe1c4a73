// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/fields.h"

#define WORD sizeof(uint64_t)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define EARLY_FIELDS                                                                    \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)

/* Newer than the oldest headers that we build with. */
#define BRANCH_COUNTERS (1ULL << 19)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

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

static void skip_registers(struct cursor *body, uint64_t mask)
{
	if (cursor_u64(body) != PERF_SAMPLE_REGS_ABI_NONE)
		cursor_take(body, __builtin_popcountll(mask), WORD);
}

static void skip_user_stack(struct cursor *body)
{
	uint64_t size = cursor_u64(body);

	cursor_take(body, size, 1);
	word_if(body, size);
}

/* In the order in which the kernel writes them, which is not that of their bits. */
static bool parse_late_fields(const struct perf_event_attr *attr, struct cursor body,
			      struct fields *fields)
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
		skip_registers(&body, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER)
		skip_user_stack(&body);
	fields->weight = word_if(&body, type & PERF_SAMPLE_WEIGHT_TYPE);
	if (!(type & PERF_SAMPLE_WEIGHT))
		fields->weight = (uint32_t)fields->weight;
	fields->data_src = word_if(&body, type & PERF_SAMPLE_DATA_SRC);
	word_if(&body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		skip_registers(&body, attr->sample_regs_intr);
	word_if(&body, type & PERF_SAMPLE_PHYS_ADDR);
	fields->cgroup = word_if(&body, type & PERF_SAMPLE_CGROUP);
	fields->page_size = word_if(&body, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	return !body.overrun;
}

bool fields_parse(const struct perf_event_attr *attr, struct cursor body, struct fields *fields)
{
	uint64_t type = attr->sample_type, task;

	word_if(&body, type & PERF_SAMPLE_IDENTIFIER);
	fields->ip = word_if(&body, type & PERF_SAMPLE_IP);
	task = type & PERF_SAMPLE_TID ? cursor_u64(&body) : UINT64_MAX;
	fields->pid = (int32_t)task;
	fields->tid = (int32_t)(task >> 32);
	fields->time = word_if(&body, type & PERF_SAMPLE_TIME);
	fields->address = word_if(&body, type & PERF_SAMPLE_ADDR);
	word_if(&body, type & PERF_SAMPLE_ID);
	word_if(&body, type & PERF_SAMPLE_STREAM_ID);
	fields->cpu = type & PERF_SAMPLE_CPU ? (int32_t)cursor_u64(&body) : -1;
	fields->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : attr->sample_period;
	fields->weight = fields->data_src = fields->cgroup = fields->page_size = 0;
	fields->readings.left = fields->callchain.left = 0;
	if (type & ~(uint64_t)EARLY_FIELDS)
		return parse_late_fields(attr, body, fields);
	return !body.overrun;
}

bool fields_next_reading(const struct perf_event_attr *attr, struct fields *fields, uint64_t *id,
			 uint64_t *value)
{
	struct cursor *readings = &fields->readings;

	if (!readings->left)
		return false;
	*value = cursor_u64(readings);
	if (!(attr->read_format & PERF_FORMAT_GROUP))
		cursor_take(readings, __builtin_popcountll(attr->read_format & READ_TIMES), WORD);
	*id = cursor_u64(readings);
	word_if(readings, attr->read_format & PERF_FORMAT_LOST);
	return true;
}

enum stack_state fields_stack(struct cursor chain, uint64_t context,
			      uint64_t frames[MAX_RECORDED_DEPTH], struct sample *sample,
			      uint64_t *cookie)
{
	unsigned int depth = sample->kernel_depth + sample->user_depth;

	sample->stack = frames;
	while (chain.left) {
		uint64_t frame = cursor_u64(&chain);

		if (depth == MAX_RECORDED_DEPTH)
			return STACK_CUT;
		if (frame == CONTEXT_USER_DEFERRED) {
			*cookie = cursor_u64(&chain);
			return STACK_DEFERRED;
		}
		if (frame >= PERF_CONTEXT_MAX) {
			context = frame;
		} else if (context == PERF_CONTEXT_USER) {
			frames[depth++] = frame;
			sample->user_depth++;
		} else if (context == PERF_CONTEXT_KERNEL && !sample->user_depth) {
			frames[depth++] = frame;
			sample->kernel_depth++;
		}
	}
	return STACK_WHOLE;
}

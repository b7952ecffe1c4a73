// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/samples.h"

#include "collect/perfdata/attrname.h"
#include "util/text.h"

int samples_declare(struct samples *samples, const struct sink *sink)
{
	const struct events *events = &samples->metadata->events;

	for (; samples->declared < events->count; samples->declared++) {
		struct recorded_event *recorded = events->list[samples->declared];
		uint64_t type = recorded->attr.sample_type;
		struct event event = { .source = { "file" }, .ip_rule = IP_AS_IS };
		int number;

		if (!recorded->name[0])
			attr_name(&recorded->attr, recorded->name, sizeof(recorded->name));
		text_set(event.name, recorded->name, TEXT_NAME);
		if (type & PERF_SAMPLE_DATA_SRC) {
			event.measured = ALL_GROUPS;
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
static void add_needed(struct samples *samples, const struct fields *fields, struct sample *sample)
{
	unsigned int needs = samples->input->needs;

	if ((needs & NEED_CPU) && fields->cpu >= 0) {
		sample->cpu = fields->cpu;
		if (fields->cpu < MAX_CPUS)
			sample->node = samples->metadata->nodes[fields->cpu] - 1;
	}
	if ((needs & NEED_CGROUP) && fields->cgroup)
		sample->cgroup = raw_of(metadata_cgroup(samples->metadata, fields->cgroup));
	if ((needs & NEED_ADDRESS) && fields->address) {
		sample->address = fields->address;
		sample->flags |= SAMPLE_ADDRESS;
	}
	if (needs & NEED_PAGE_SIZE)
		sample->page_size = fields->page_size;
}

static void add_with_stack(struct samples *samples, struct recorded_event *event,
			   struct cursor chain, struct sample *sample)
{
	uint64_t context = sample->flags & SAMPLE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	struct timeline *timeline = samples->metadata->timeline;
	uint64_t cookie = 0;
	enum stack_state state = fields_stack(chain, context, samples->frames, sample, &cookie);

	if (state == STACK_CUT)
		event->counters[COUNTER_STACK_CUT]++;
	if (state == STACK_DEFERRED)
		deferred_add_sample(&samples->deferred, timeline, event, sample, cookie);
	else
		timeline_sample(timeline, sample);
}

static bool within_limits(const struct samples *samples, uint64_t time)
{
	const struct perfdata_input *input = samples->input;
	uint64_t wall = time + samples->metadata->wall_offset;

	return wall >= input->since_ns && (!input->until_ns || wall <= input->until_ns);
}

static void add_one(struct samples *samples, struct recorded_event *event,
		    const struct record *record, const struct fields *fields)
{
	/* Copied rather than zeroed in place, for which compilers choose a slow `rep stos`. */
	static const struct sample blank = { .cpu = -1, .node = -1, .samples = 1 };
	const struct sample *volatile start = &blank;
	struct sample sample = *start;

	if (!within_limits(samples, fields->time))
		return;
	sample.event = event->number;
	sample.flags = mode_flags(record);
	sample.time =
		samples->metadata->events.timed ? fields->time : ordinal_time(samples->seen, true);
	sample.pid = fields->pid;
	sample.tid = fields->tid;
	sample.ip = fields->ip;
	if (event->attr.sample_type & PERF_SAMPLE_DATA_SRC) {
		sample.access = classify(fields->data_src);
		sample.period = 1;
		sample.cost = samples->input->weigh ? MAX(fields->weight, 1) : 1;
	} else {
		sample.access = access_unknown();
		sample.period = sample.cost = fields->period;
	}
	if (samples->input->needs)
		add_needed(samples, fields, &sample);
	if (fields->time && fields->time != UINT64_MAX) {
		samples->first = MIN(samples->first ?: UINT64_MAX, fields->time);
		samples->last = MAX(samples->last, fields->time);
	}
	event->sampled = true;
	if ((samples->input->needs & NEED_STACK) && fields->callchain.left)
		add_with_stack(samples, event, fields->callchain, &sample);
	else
		timeline_sample(samples->metadata->timeline, &sample);
}

/* A leader samples for its group: each counter that moved gets a sample, as large as the move. */
static int add_readings(struct samples *samples, const struct recorded_event *leader,
			const struct record *record, struct fields *fields)
{
	struct events *events = &samples->metadata->events;
	int32_t tid = leader->attr.inherit ? fields->tid : 0;
	uint64_t id, value;

	while (fields_next_reading(&leader->attr, fields, &id, &value)) {
		struct recorded_event *member = events_find(events, id);

		if (!member) {
			samples->orphans++;
			continue;
		}
		if (events_advance(events, id, tid, value, &fields->period))
			return -ENOMEM;
		if (fields->period)
			add_one(samples, member, record, fields);
	}
	return 0;
}

int samples_add(struct samples *samples, const struct record *record)
{
	struct cursor body = record_body(record);
	struct recorded_event *event = events_of_sample(&samples->metadata->events, body);
	struct fields fields;
	int result = 0;

	if (!event)
		samples->orphans++;
	else if (!fields_parse(&event->attr, body, &fields))
		result = -EBADMSG;
	else if (fields.readings.left && (event->attr.read_format & PERF_FORMAT_ID))
		result = add_readings(samples, event, record, &fields);
	else
		add_one(samples, event, record, &fields);
	samples->seen++;
	return result;
}

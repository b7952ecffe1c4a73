// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/pipeline.h"

#include <stdlib.h>

#include "agent/probe/deferred.h"
#include "agent/unwind_tables.h"
#include "util/clock.h"
#include "util/text.h"

#define MAX_PARTS 64 /* of one cell, each with an address of its own */

struct pipeline {
	const struct agent_options *options;
	struct profile *profile;
	struct resolver *resolver;
	struct recipes *recipes;
	struct unwind_tables *tables; /* NULL unless stacks are taken live */
	struct sampler *sampler;
	struct prober *prober; /* NULL unless probing is on */
	struct deferred_samples deferred;
	struct sink sink;
	unsigned int keys;
	bool wants_address;
	const struct recording *recording; /* NULL if live */
	TEXT_ARRAY(MAX_HOST_NAME) host;
};

static int on_event(void *ctx, const struct event *event)
{
	struct pipeline *pipeline = ctx;
	int index = profile_event(pipeline->profile, event);

	/* A recording adds few samples to its rows one by one, unless data addresses tell them
	 * apart. */
	if (index >= 0 && pipeline->recording && !pipeline->wants_address)
		hist_pack_rows(pipeline->profile->dumps[index].hist);
	return index;
}

static void on_sideband(void *ctx, const struct sideband *record)
{
	struct pipeline *pipeline = ctx;

	if (pipeline->recipes)
		recipes_follow(pipeline->recipes, record);
	if (pipeline->tables)
		unwind_tables_follow(pipeline->tables, record);
	resolver_sideband(pipeline->resolver, record);
}

static bool may_be_probed(const struct pipeline *pipeline, const struct sample *sample)
{
	return pipeline->prober && !(sample->flags & (SAMPLE_KERNEL | SAMPLE_OVERFLOW)) &&
	       pipeline->profile->dumps[sample->event].event.source_kind == SOURCE_TIMER;
}

/* Takes one of @parts equal parts from @left. */
static struct sample take_part(struct sample *left, size_t parts)
{
	struct sample part = *left;

	if (parts > 1) {
		part.samples = left->samples / parts;
		part.period = left->period / left->samples * part.samples;
		part.cost = left->cost / left->samples * part.samples;
	}
	left->samples -= part.samples;
	left->period -= part.period;
	left->cost -= part.cost;
	return part;
}

/* A cell without a true address is shared out among those that probing saw. */
static void resolve_with_addresses(struct pipeline *pipeline, struct sample left)
{
	enum ip_rule rule = sampler_timer_rule(pipeline->sampler);
	struct seen_address addresses[MAX_PARTS];
	size_t count = 0;

	if (pipeline->wants_address && prober_is_fence(pipeline->prober, &left)) {
		left.flags &= ~(SAMPLE_ADDRESS | SAMPLE_COLD | SAMPLE_DATA_NODE);
		left.page_size = 0;
	}
	if (pipeline->wants_address && !(left.flags & (SAMPLE_ADDRESS | SAMPLE_COLD)))
		count = prober_addresses(pipeline->prober, &left, addresses,
					 MIN(left.samples, MAX_PARTS));
	if (!count)
		resolver_sample(pipeline->resolver, &left, rule);
	for (; count; count--) {
		const struct seen_address *seen = &addresses[count - 1];
		struct sample part = take_part(&left, count);

		part.flags |= SAMPLE_ADDRESS | (seen->page.node ? SAMPLE_DATA_NODE : 0);
		part.address = seen->address;
		part.page_size = seen->page.shift ? 1ULL << seen->page.shift : 0;
		part.data_node = seen->page.node - 1;
		resolver_sample(pipeline->resolver, &part, rule);
	}
}

/*
 * The wait of a call for its pointer shows on the first instruction of the function that it calls,
 * and is given back. A sample with a stack stays, since that shows the caller.
 */
static void resolve_at_callers(struct pipeline *pipeline, struct sample left)
{
	uint64_t ips[MAX_PARTS];
	size_t count = left.user_depth ? 0 :
					 prober_callers(pipeline->prober, &left, ips,
							MIN(left.samples, MAX_PARTS));

	if (!count)
		resolve_with_addresses(pipeline, left);
	for (; count; count--) {
		struct sample part = take_part(&left, count);

		if (ips[count - 1] != part.ip)
			part.flags &= ~(SAMPLE_MAPPING | SAMPLE_FIXED_CODE);
		part.ip = ips[count - 1];
		resolve_with_addresses(pipeline, part);
	}
}

/* A recording's rows are perf's, but the type of the instruction after a wait would mislead. */
static enum ip_rule rule_of(const struct pipeline *pipeline, const struct sample *sample)
{
	if (pipeline->recording && !(pipeline->keys & TYPE_KEYS))
		return IP_AS_IS;
	return pipeline->profile->dumps[sample->event].event.ip_rule;
}

static void on_sample(void *ctx, const struct sample *sample)
{
	struct pipeline *pipeline = ctx;

	if (sample->flags & SAMPLE_NO_RECIPE)
		recipes_want(pipeline->recipes, sample);
	if (may_be_probed(pipeline, sample))
		resolve_at_callers(pipeline, *sample);
	else
		resolver_sample(pipeline->resolver, sample, rule_of(pipeline, sample));
}

static uint64_t on_place(void *ctx, const struct sample *sample, uint64_t changed)
{
	return resolver_place(((struct pipeline *)ctx)->resolver, sample, changed);
}

static bool on_add_at(void *ctx, uint64_t place, uint64_t samples, uint64_t period, uint64_t cost)
{
	return resolver_add_at(((struct pipeline *)ctx)->resolver, place, samples, period, cost);
}

static uint64_t wall_time(const struct pipeline *pipeline, uint64_t time)
{
	if (pipeline->recording)
		return pipeline->recording->timed ? time + pipeline->recording->wall_offset : 0;
	return (time ?: now_ns()) + clock_ns(CLOCK_REALTIME) - now_ns();
}

static int set_time(struct pipeline *pipeline, struct sample *sample)
{
	uint64_t ns = wall_time(pipeline, sample->time);
	int ret = profile_place_time(pipeline->profile, ns,
				     pipeline->recording ? 0 : LIVE_QUANTUM_NS);

	sample->keys[KEY_TIME].text = quanta_name(&pipeline->profile->quanta, ns);
	return ret;
}

static void add_sample(struct pipeline *pipeline, struct sample *sample)
{
	struct dump *dump = &pipeline->profile->dumps[sample->event];
	int ret = pipeline->keys & KEY_BIT(KEY_TIME) ? set_time(pipeline, sample) : 0;

	if (!where_keeps(pipeline->profile->shape.where, ~0U, sample->keys))
		return;
	if (ret || hist_add(dump->hist, sample)) {
		dump->counters[COUNTER_MEMORY] += sample->samples;
		return;
	}
	for (size_t i = 0; i < sample->unnamed_count; i++)
		unnamed_objects_add(&dump->objects, &sample->unnamed[i], sample->samples);
	if (sample->flags & SAMPLE_OVERFLOW)
		dump->counters[COUNTER_OVERFLOW] += sample->samples;
	else if (sample->flags & SAMPLE_UNNAMED)
		dump->counters[COUNTER_UNNAMED] += sample->samples;
	if (sample->flags & SAMPLE_INCOMPLETE)
		dump->counters[COUNTER_STACK_INCOMPLETE] += sample->samples;
	if (sample->flags & SAMPLE_NAME_LATE)
		dump->counters[COUNTER_NAME_LATE] += sample->samples;
	if (pipeline->wants_address && sample->access.bucket[GROUP_OP] != OP_NONE) {
		dump->counters[COUNTER_ACCESSES] += sample->samples;
		if (sample->flags & (SAMPLE_ADDRESS | SAMPLE_COLD))
			dump->counters[COUNTER_ADDRESSED] += sample->samples;
	}
}

static bool take_now(void *ctx, struct sample *sample)
{
	struct pipeline *pipeline = ctx;
	struct probed probed;

	sample->probed = prober_describe(pipeline->prober, sample, &probed) ? &probed : NULL;
	add_sample(pipeline, sample);
	sample->probed = NULL;
	return true;
}

static bool take_if_probed(void *ctx, struct sample *sample)
{
	struct pipeline *pipeline = ctx;

	return !prober_is_learning(pipeline->prober, sample) && take_now(pipeline, sample);
}

static void on_resolved(void *ctx, struct sample *sample)
{
	struct pipeline *pipeline = ctx;

	sample->keys[KEY_HOST].text = text_in(pipeline->host);
	if (!may_be_probed(pipeline, sample))
		add_sample(pipeline, sample);
	else if (!prober_is_learning(pipeline->prober, sample) ||
		 !deferred_add(&pipeline->deferred, sample, pipeline->keys & ~KEY_BIT(KEY_TIME)))
		take_now(pipeline, sample);
}

void pipeline_flush(struct pipeline *pipeline)
{
	resolver_flush(pipeline->resolver, false);
	deferred_filter(&pipeline->deferred, take_now, pipeline);
}

static void on_count(void *ctx, unsigned int event, enum counter counter, uint64_t amount)
{
	struct pipeline *pipeline = ctx;

	pipeline->profile->dumps[event].counters[counter] += amount;
}

static void on_settle(void *ctx, uint64_t time)
{
	struct pipeline *pipeline = ctx;

	deferred_filter(&pipeline->deferred, take_if_probed, pipeline);
	resolver_settle(pipeline->resolver, time);
	if (pipeline->recipes)
		recipes_settle(pipeline->recipes);
	if (pipeline->tables)
		unwind_tables_settle(pipeline->tables);
}

int pipeline_new(const struct agent_options *options, struct profile *profile,
		 struct pipeline **out, struct error *err)
{
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline));

	if (!pipeline)
		return fail_memory(err);
	pipeline->options = options;
	pipeline->profile = profile;
	pipeline->sink = (struct sink){ pipeline, on_event,  on_sideband, on_sample,
					on_count, on_settle, on_place,	  on_add_at };
	*out = pipeline;
	return 0;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	buffer_release(&pipeline->deferred.records);
	recipes_free(pipeline->recipes);
	unwind_tables_free(pipeline->tables);
	resolver_free(pipeline->resolver);
	free(pipeline);
}

static ssize_t read_kernel(void *ctx, uint64_t address, void *buf, size_t size)
{
	return sampler_read_kernel(((struct pipeline *)ctx)->sampler, address, buf, size);
}

static int name_kernel(void *ctx, uint64_t address, char *buf, size_t size)
{
	return sampler_name_kernel(((struct pipeline *)ctx)->sampler, address, buf, size);
}

static void catch_up(void *ctx)
{
	sampler_read_sideband(((struct pipeline *)ctx)->sampler);
}

int pipeline_begin(struct pipeline *pipeline, struct sampler *sampler, const char *host,
		   struct error *err)
{
	const struct resolver_options options = {
		.keys = hist_shape_keys(pipeline->profile->shape),
		.live = sampler,
		.symfs = pipeline->options->symfs,
		.max_memory = pipeline->options->max_memory,
		.timer_rule = sampler ? sampler_timer_rule(sampler) : IP_AFTER,
		.only_pids = pipeline->options->command || pipeline->options->sampler.pid_count,
		.pids = pipeline->options->sampler.pids,
		.pid_count = pipeline->options->sampler.pid_count,
		.deliver = on_resolved,
		.read_kernel = sampler ? read_kernel : NULL,
		.name_kernel = sampler ? name_kernel : NULL,
		.catch_up = sampler ? catch_up : NULL,
		.ctx = pipeline,
	};
	int ret;

	pipeline->sampler = sampler;
	pipeline->keys = options.keys;
	pipeline->wants_address = key_needs(options.keys) & NEED_ADDRESS;
	text_set(pipeline->host, host && *host ? host : NAME_UNKNOWN, TEXT_NAME);
	resolver_free(pipeline->resolver);
	pipeline->resolver = NULL;
	ret = resolver_new(&options, &pipeline->resolver, err);
	if (!ret && sampler && recipes_new(sampler, pipeline->resolver, &pipeline->recipes))
		return fail_memory(err);
	if (!ret && sampler && sampler_unwind_maps(sampler) &&
	    unwind_tables_new(sampler_unwind_maps(sampler), pipeline->resolver, &pipeline->tables))
		return fail_memory(err);
	return ret;
}

void pipeline_use_recording(struct pipeline *pipeline, const struct recording *recording)
{
	pipeline->recording = recording;
}

void pipeline_use_prober(struct pipeline *pipeline, struct prober *prober)
{
	struct profile *profile = pipeline->profile;

	pipeline->prober = prober;
	for (struct dump *dump = profile->dumps; dump < profile->dumps + profile->count; dump++) {
		if (prober && dump->event.source_kind == SOURCE_TIMER) {
			dump->event.measured |= PROBED_GROUPS;
			hist_measure_only(dump->hist, dump->event.measured);
		}
	}
}

const struct sink *pipeline_sink(struct pipeline *pipeline)
{
	return &pipeline->sink;
}

struct profile *pipeline_profile(struct pipeline *pipeline)
{
	return pipeline->profile;
}

struct recipes *pipeline_recipes(struct pipeline *pipeline)
{
	return pipeline->recipes;
}

bool pipeline_serve_unwinder(struct pipeline *pipeline)
{
	return pipeline->tables && unwind_tables_work(pipeline->tables);
}

struct resolver *pipeline_resolver(struct pipeline *pipeline)
{
	return pipeline->resolver;
}

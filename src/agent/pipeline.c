// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/pipeline.h"

#include <stdlib.h>

#include "util/text.h"

struct pipeline {
	const struct agent_options *options;
	struct profile *profile;
	struct resolver *resolver;
	struct recipes *recipes;
	struct sampler *sampler;
	struct sink sink;
	bool wants_address;
	TEXT_ARRAY(MAX_HOST_NAME) host;
};

static int on_event(void *ctx, const struct event *event)
{
	struct pipeline *pipeline = ctx;

	return profile_event(pipeline->profile, event);
}

static void on_sideband(void *ctx, const struct sideband *record)
{
	struct pipeline *pipeline = ctx;

	if (pipeline->recipes)
		recipes_follow(pipeline->recipes, record);
	resolver_sideband(pipeline->resolver, record);
}

static void on_sample(void *ctx, const struct sample *sample)
{
	struct pipeline *pipeline = ctx;

	if (sample->flags & SAMPLE_NO_RECIPE)
		recipes_want(pipeline->recipes, sample);
	resolver_sample(pipeline->resolver, sample,
			pipeline->profile->dumps[sample->event].event.ip_rule);
}

static void on_resolved(void *ctx, struct sample *sample)
{
	struct pipeline *pipeline = ctx;
	struct dump *dump = &pipeline->profile->dumps[sample->event];

	sample->keys[KEY_HOST].text = text_in(pipeline->host);
	if (hist_add(dump->hist, sample)) {
		dump->counters[COUNTER_MEMORY] += sample->samples;
		return;
	}
	if (sample->flags & SAMPLE_OVERFLOW)
		dump->counters[COUNTER_OVERFLOW] += sample->samples;
	else if (sample->flags & SAMPLE_UNNAMED)
		dump->counters[COUNTER_UNNAMED] += sample->samples;
	if (sample->flags & SAMPLE_NAME_LATE)
		dump->counters[COUNTER_NAME_LATE] += sample->samples;
	if (pipeline->wants_address && sample->access.bucket[GROUP_OP] != OP_NONE) {
		dump->counters[COUNTER_ACCESSES] += sample->samples;
		if (sample->flags & (SAMPLE_ADDRESS | SAMPLE_COLD))
			dump->counters[COUNTER_ADDRESSED] += sample->samples;
	}
}

static void on_count(void *ctx, unsigned int event, enum counter counter, uint64_t amount)
{
	struct pipeline *pipeline = ctx;

	pipeline->profile->dumps[event].counters[counter] += amount;
}

static void on_settle(void *ctx, uint64_t time)
{
	struct pipeline *pipeline = ctx;

	resolver_settle(pipeline->resolver, time);
}

int pipeline_new(const struct agent_options *options, struct profile *profile,
		 struct pipeline **out, struct error *err)
{
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline));

	if (!pipeline)
		return fail_memory(err);
	pipeline->options = options;
	pipeline->profile = profile;
	pipeline->sink =
		(struct sink){ pipeline, on_event, on_sideband, on_sample, on_count, on_settle };
	*out = pipeline;
	return 0;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	recipes_free(pipeline->recipes);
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
		.deliver = on_resolved,
		.read_kernel = sampler ? read_kernel : NULL,
		.name_kernel = sampler ? name_kernel : NULL,
		.catch_up = sampler ? catch_up : NULL,
		.ctx = pipeline,
	};
	int ret;

	pipeline->sampler = sampler;
	pipeline->wants_address = key_needs(options.keys) & NEED_ADDRESS;
	text_set(pipeline->host, host && *host ? host : NAME_UNKNOWN, TEXT_NAME);
	resolver_free(pipeline->resolver);
	pipeline->resolver = NULL;
	ret = resolver_new(&options, &pipeline->resolver, err);
	if (!ret && sampler && recipes_new(sampler, pipeline->resolver, &pipeline->recipes))
		return fail_memory(err);
	return ret;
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

struct resolver *pipeline_resolver(struct pipeline *pipeline)
{
	return pipeline->resolver;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/bpf/cpus.h"
#include "collect/bpf/drain.h"
#include "collect/bpf/settings.h"
#include "collect/bpf/skid.h"
#include "collect/bpf/sources.h"
#include "util/clock.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices"

#define HOTPLUG_NS (100 * NS_PER_MS)

struct sampler {
	const struct sampler_options *options;
	const struct sink *sink;
	struct plan plan;
	const struct source_desc *sources[MAX_STREAMS];
	unsigned int events[MAX_STREAMS];	/* the sink's number for each stream */
	unsigned int store_events[MAX_STREAMS]; /* and for the stores of SPE */
	double scales[MAX_STREAMS];
	struct program *program;
	struct cpus *cpus;
	struct drain *drain;
	struct spe_batch *batch; /* NULL without SPE */
	int epoll_fd;
	double freq;
	enum ip_rule timer_rule;
	bool running;
	uint64_t records, frames, deep_frames;
	uint64_t next_hotplug;
	uint64_t map_bytes;
};

static void pass_sideband(void *ctx, const struct sideband *record)
{
	struct sampler *sampler = ctx;

	sampler->records++;
	sampler->sink->sideband(sampler->sink->ctx, record);
}

static void close_source(struct sampler *sampler)
{
	cpus_free(sampler->cpus);
	spe_batch_free(sampler->batch);
	drain_free(sampler->drain);
	program_free(sampler->program);
	sampler->cpus = NULL;
	sampler->batch = NULL;
	sampler->drain = NULL;
	sampler->program = NULL;
}

static int declare_events(struct sampler *sampler, struct error *err)
{
	for (size_t i = 0; i < sampler->plan.count; i++) {
		const struct stream *stream = &sampler->plan.streams[i];
		const struct source_desc *source = sampler->sources[i];
		struct event event = {
			.measured = source->measured,
			.ip_rule = source->ip_rule,
			.weighted = source->has_latency && sampler->options->weigh,
		};
		int ret;

		if (stream->kind == STREAM_TIMER)
			event.ip_rule = sampler->timer_rule = skid_timer_rule();
		text_set(event.name, stream->event, TEXT_NAME);
		event_set_source(&event, source->name);
		/* Kinds of core differ in their events, thresholds and cycles. */
		if (stream->has_cpus)
			text_set(event.pmu, stream->pmu, TEXT_NAME);
		sampler->events[i] = ret = sampler->sink->event(sampler->sink->ctx, &event);
		if (ret >= 0 && stream->kind == STREAM_SPE) {
			text_set(event.name, spe_table_names[SPE_STORES], TEXT_NAME);
			sampler->store_events[i] = ret =
				sampler->sink->event(sampler->sink->ctx, &event);
		}
		if (ret < 0)
			return fail_memory(err);
	}
	return 0;
}

static int open_source(struct sampler *sampler, unsigned int chosen, struct error *err)
{
	const struct sampler_options *options = sampler->options;
	const struct plan_request request = {
		.devices = EVENT_SOURCES,
		.needs = options->needs,
		.ldlat = options->ldlat,
		.freq = options->freq,
		.period = options->period,
		.exclude_user = options->kernel && !options->user,
		.exclude_kernel = options->user && !options->kernel,
	};
	struct cpus_setup setup = { options,	       &sampler->plan, EVENT_SOURCES, NULL,
				    sampler->epoll_fd, sampler,	       pass_sideband };
	struct epoll_event readable = { .events = EPOLLIN };
	struct settings settings;
	int ret = sources_plan(chosen, &request, &sampler->plan, sampler->sources, err);

	if (!ret)
		ret = settings_make(options, &request, &sampler->plan, &settings, err);
	if (!ret)
		ret = program_new(&settings, false, &sampler->program, err);
	if (ret)
		return ret;
	/* The IBS driver began to fill in memory fields when drivers began to flag them. */
	if (sampler->plan.streams[0].kind == STREAM_OPS &&
	    !program_has_sample_flags(sampler->program))
		return fail(
			err, -EOPNOTSUPP,
			"no usable memory PMU: this kernel's IBS driver reports no data source\n"
			"Boot Linux 6.1 or later, or use --source timer.");
	if (sampler->plan.streams[0].kind == STREAM_SPE)
		ret = spe_batch_new(sampler->program, sampler->plan.streams, &sampler->batch, err);
	if (ret)
		return ret;
	setup.batch = sampler->batch;
	setup.program = sampler->program;
	if (drain_new(setup.program, &sampler->drain) ||
	    epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, program_wakeup_fd(setup.program),
		      &readable))
		return fail_memory(err);
	sampler->map_bytes = program_map_bytes(setup.program);
	return cpus_new(&setup, &sampler->cpus, err) ?: declare_events(sampler, err);
}

static int open_best_source(struct sampler *sampler, unsigned int others, struct error *err)
{
	struct error why = { 0 };
	int ret = open_source(sampler, others | BIT(SOURCE_PMU), &why);

	if (!ret)
		return 0;
	if (why.usage) {
		if (err)
			*err = why;
		return -EINVAL;
	}
	close_source(sampler);
	ret = open_source(sampler, others | BIT(SOURCE_TIMER), err);
	if (!ret)
		notice("using the timer: %.*s", (int)strcspn(why.text, "\n"), why.text);
	return ret;
}

static int open_named_source(struct sampler *sampler, struct error *err)
{
	unsigned int chosen = sampler->options->sources;
	int ret;

	if (chosen & BIT(SOURCE_AUTO))
		return open_best_source(sampler, chosen & ~BIT(SOURCE_AUTO), err);
	ret = open_source(sampler, chosen, err);
	if (ret && err && !sampler->plan.count && !err->usage)
		error_append(err, "\nUse --source timer, which needs no PMU.");
	return ret;
}

static void raise_soft_limit(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}

int sampler_new(const struct sampler_options *options, const struct sink *sink,
		struct sampler **out, struct error *err)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));
	int ret;

	if (!sampler)
		return fail_memory(err);
	/* Every CPU takes several descriptors, and a ring in locked memory. */
	raise_soft_limit(RLIMIT_NOFILE);
	raise_soft_limit(RLIMIT_MEMLOCK);
	sampler->options = options;
	sampler->sink = sink;
	sampler->freq = options->period ? 0 : (double)options->freq;
	sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll_fd < 0)
		ret = fail(err, -errno, "epoll_create: %s\nRaise the limit with `ulimit -n`.",
			   strerror(errno));
	else
		ret = open_named_source(sampler, err);
	if (ret)
		sampler_free(sampler);
	else
		*out = sampler;
	return ret;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	close_source(sampler);
	if (sampler->epoll_fd >= 0)
		close(sampler->epoll_fd);
	free(sampler);
}

int sampler_start(struct sampler *sampler, struct error *err)
{
	int ret = cpus_enable(sampler->cpus, true);

	if (ret)
		return fail(err, ret, "cannot enable the perf events: %s", strerror(-ret));
	sampler->running = true;
	return 0;
}

void sampler_stop(struct sampler *sampler)
{
	cpus_enable(sampler->cpus, false);
	sampler->running = false;
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->epoll_fd;
}

static void follow_hotplug(struct sampler *sampler)
{
	if (sampler->running && now_ns() >= sampler->next_hotplug) {
		cpus_follow_hotplug(sampler->cpus);
		sampler->next_hotplug = now_ns() + HOTPLUG_NS;
	}
}

static int steer(struct sampler *sampler, struct error *err)
{
	int ret;

	cpus_collect(sampler->cpus, true);
	ret = cpus_account(sampler->cpus, sampler->freq);
	return ret ? fail(err, ret, "cannot read the BPF maps: %s", strerror(-ret)) : 0;
}

void sampler_read_sideband(struct sampler *sampler)
{
	cpus_read_rings(sampler->cpus);
}

int sampler_poll(struct sampler *sampler, struct error *err)
{
	int reasons = (int)program_wakeups(sampler->program);

	cpus_read_rings(sampler->cpus);
	cpus_collect(sampler->cpus, false);
	if (sampler->batch && spe_batch_is_filling(sampler->batch))
		reasons |= BIT(WAKE_FILLING);
	/* Before any drain, which would first wait for a grace period. */
	if ((reasons & BIT(WAKE_BURST)) || cpus_were_throttled(sampler->cpus))
		return steer(sampler, err) ?: reasons;
	return reasons;
}

int sampler_adjust(struct sampler *sampler, struct error *err)
{
	int ret = steer(sampler, err);

	follow_hotplug(sampler);
	return ret;
}

static void pass_cell(void *ctx, const struct cell_key *key, struct sample *sample)
{
	struct sampler *sampler = ctx;
	const struct sink *sink = sampler->sink;
	double scale;
	/* One that was cut counts as the deepest that it might have been. */
	unsigned int depth = key->flags & CELL_STACK_CUT ? MAX_STACK_DEPTH : sample->user_depth;

	if (key->stream == THREAD_STREAM) {
		spe_batch_add_owner(sampler->batch, sample);
		return;
	}
	scale = sampler->scales[key->stream];
	sample->event = sampler->events[key->stream];
	sample->node = cpus_node(sampler->cpus, sample->cpu);
	if (sampler->plan.streams[key->stream].kind != STREAM_TIMER)
		sample->slots = 0;
	if (scale > 1) {
		sample->period = (uint64_t)((double)sample->period * scale + 0.5);
		sample->cost = (uint64_t)((double)sample->cost * scale + 0.5);
	}
	sampler->frames += depth;
	sampler->deep_frames += depth - MIN(depth, SHORT_STACK_DEPTH);
	if (key->flags & CELL_STACK_CUT)
		sink->count(sink->ctx, sample->event, COUNTER_STACK_CUT, sample->samples);
	if ((sampler->options->needs & NEED_STACK) && !sample->stack)
		sink->count(sink->ctx, sample->event, COUNTER_STACK_LOST, sample->samples);
	sink->sample(sink->ctx, sample);
}

static void pass_spe_sample(void *ctx, unsigned int stream, struct sample *sample)
{
	struct sampler *sampler = ctx;
	bool stores = sample->access.bucket[GROUP_OP] == OP_STORE;

	sample->event = (stores ? sampler->store_events : sampler->events)[stream];
	sample->node = cpus_node(sampler->cpus, sample->cpu);
	sampler->sink->sample(sampler->sink->ctx, sample);
}

static void pass_count(void *ctx, unsigned int stream, enum counter counter, uint64_t amount)
{
	struct sampler *sampler = ctx;

	if (amount)
		sampler->sink->count(sampler->sink->ctx, sampler->events[stream], counter, amount);
}

static void pass_reports(struct sampler *sampler)
{
	for (unsigned int stream = 0; stream < sampler->plan.count; stream++) {
		struct stream_report report = cpus_take_report(sampler->cpus, stream);

		sampler->scales[stream] = report.scale;
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			pass_count(sampler, stream, counter, report.counters[counter]);
	}
}

int sampler_drain(struct sampler *sampler, struct error *err)
{
	const struct drain_visitor visitor = { sampler, pass_cell };
	uint64_t cut = now_ns();
	int ret;

	program_wakeups(sampler->program);
	/* Before the swap, so that the cells of their threads come with this drain. */
	cpus_collect(sampler->cpus, true);
	ret = program_swap(sampler->program);
	if (!ret) {
		/* After the swap, so that every mapping that a drained cell saw is known. */
		cpus_read_rings(sampler->cpus);
		ret = cpus_account(sampler->cpus, sampler->freq);
	}
	if (!ret) {
		pass_reports(sampler);
		ret = drain_run(sampler->drain, &visitor);
	}
	if (ret)
		return fail(err, ret, "cannot drain the BPF maps: %s", strerror(-ret));
	if (sampler->batch)
		spe_batch_drain(sampler->batch,
				&(struct spe_visitor){ sampler, pass_spe_sample, pass_count });
	sampler->sink->settle(sampler->sink->ctx, cut);
	follow_hotplug(sampler);
	return 0;
}

int sampler_set_recipe(struct sampler *sampler, const struct recipe_key *key,
		       const struct recipe *recipe)
{
	return program_set_recipe(sampler->program, key, recipe);
}

struct unwind_maps *sampler_unwind_maps(struct sampler *sampler)
{
	return program_unwind_maps(sampler->program);
}

void sampler_set_freq(struct sampler *sampler, double freq)
{
	if (sampler->options->period)
		return;
	sampler->freq = freq;
	if (program_settings(sampler->program)->slot_ns)
		program_set_slot(sampler->program,
				 (uint64_t)(PERIODS_PER_SLOT * NS_PER_SECOND / freq));
}

void sampler_cut_stacks(struct sampler *sampler, bool on)
{
	program_cut_stacks(sampler->program, on);
}

struct sampler_status sampler_status(const struct sampler *sampler)
{
	struct sampler_status status = { .freq = sampler->freq,
					 .hook_ns = program_hook_ns(sampler->program),
					 .map_bytes = sampler->map_bytes,
					 .records = sampler->records,
					 .frames = sampler->frames,
					 .deep_frames = sampler->deep_frames,
					 .slot_ns = program_settings(sampler->program)->slot_ns };

	cpus_status(sampler->cpus, &status);
	return status;
}

ssize_t sampler_read_kernel(struct sampler *sampler, uint64_t address, void *buf, size_t size)
{
	return program_peek(sampler->program, address, buf, size);
}

int sampler_name_kernel(struct sampler *sampler, uint64_t address, char *buf, size_t size)
{
	return program_name(sampler->program, address, buf, size);
}

const struct kernel_types *sampler_kernel_types(const struct sampler *sampler)
{
	return program_kernel_types(sampler->program);
}

const struct physical_memory *sampler_physical_memory(const struct sampler *sampler)
{
	return program_physical_memory(sampler->program);
}

struct candidate *sampler_candidates(struct sampler *sampler)
{
	return program_candidates(sampler->program);
}

enum ip_rule sampler_timer_rule(const struct sampler *sampler)
{
	return sampler->timer_rule;
}

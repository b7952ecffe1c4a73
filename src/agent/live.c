// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/live.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/cpu_limit.h"
#include "agent/launch.h"
#include "agent/memory.h"
#include "agent/privileges.h"
#include "agent/schedule.h"
#include "agent/signals.h"
#include "agent/watch.h"
#include "log/target.h"
#include "util/clock.h"
#include "util/text.h"

/* Primes, so that sampling does not fall into step with periodic work. */
#define STEADY_FREQ 199
#define BRIEF_FREQ 997
#define SPARSE_BELOW_FREQ 50
/* Percent of the machine. Whoever watches for a while cares more for detail than for cost. */
#define STEADY_MAX_CPU 0.5
#define BRIEF_MAX_CPU 5.0
#define AWAIT_STEP_MS 250
/* How long a dump may wait for names that are on their way. Drains go on meanwhile. */
#define NAMES_NS (2 * NS_PER_SECOND)
#define LAST_NAMES_NS (20 * NS_PER_SECOND)
#define SLICE_NAMES_NS (400 * NS_PER_MS) /* a client is waiting */
#define NAMES_STEP_MS 100

enum {
	POLL_SIGNALS,
	POLL_SAMPLER,
	POLL_RESOLVER,
	POLL_PROBER,
	POLL_INPUT,
	POLL_OUTPUT,
	POLL_WATCHED
};

struct live {
	struct live_options options;
	struct sampler_options sampler_options;
	struct sampler *sampler;
	struct pipeline *pipeline;
	struct resolver *resolver;
	struct prober *prober; /* NULL unless probing is on */
	struct profile *profile;
	struct schedule schedule;
	struct launch launch;
	struct watch watch;
	struct cpu_limit cpu;
	struct memory_budget memory;
	struct signals signals;
	int output_fd; /* -1 unless the output can close for good */
	bool output_closed;
	bool drain_is_due; /* BPF asked for one while an annotation waited */
	uint64_t interval_start, interval_cut, interval_end, end;
};

static void schedule_drain(struct live *live)
{
	struct sampler_status status = sampler_status(live->sampler);

	schedule_drained(&live->schedule, now_ns(), status.records, status.slot_ns);
}

static void start_clocks(struct live *live, const struct agent_options *options)
{
	uint64_t now = now_ns();
	double max_cpu = options->max_cpu;

	if (max_cpu < 0)
		max_cpu = live->options.brief ? BRIEF_MAX_CPU : STEADY_MAX_CPU;
	live->interval_start = now;
	live->interval_end = live->options.interval_ns ? now + live->options.interval_ns : NEVER;
	live->end = options->duration_ns ? now + options->duration_ns : NEVER;
	live->cpu = (struct cpu_limit){ live->sampler, live->resolver, live->prober };
	cpu_limit_start(&live->cpu, max_cpu, live->options.interval_ns);
}

/* Where probing cannot work its groups are not measured, and doctor says why. */
static void prepare_probing(struct live *live)
{
	for (size_t i = 0; i < live->profile->count && !live->prober; i++)
		if (live->profile->dumps[i].event.source_kind == SOURCE_TIMER)
			prober_new(sampler_kernel_types(live->sampler), &live->prober, NULL);
}

static void start_probing(struct live *live, bool brief)
{
	bool sparse = live->sampler_options.freq < SPARSE_BELOW_FREQ;
	enum probe_effort effort = brief ? EFFORT_BRIEF : sparse ? EFFORT_SPARSE : EFFORT_STEADY;

	if (live->prober && !prober_start(live->prober, sampler_candidates(live->sampler),
					  sampler_physical_memory(live->sampler), effort))
		pipeline_use_prober(live->pipeline, live->prober);
}

static bool may_wait_for_names(void *ctx);

static int start(struct live *live, const struct agent_options *options, struct pipeline *pipeline,
		 struct error *err)
{
	char host[MAX_HOST_NAME] = "";
	int ret = signals_catch(&live->signals, err) ?:
			  watch_open(&live->watch, &live->sampler_options, err);

	if (options->host)
		snprintf(host, sizeof(host), "%s", options->host);
	else
		gethostname(host, sizeof(host) - 1);
	text_set(live->profile->host, host, TEXT_NAME);
	if (!ret)
		ret = sampler_new(&live->sampler_options, pipeline_sink(pipeline), &live->sampler,
				  err);
	memory_budget_start(&live->memory, options->max_memory ?: DEFAULT_MAX_MEMORY);
	if (!ret)
		ret = pipeline_begin(pipeline, live->sampler, host, err);
	if (!ret && options->sampler.probe)
		prepare_probing(live);
	if (!ret)
		ret = sampler_start(live->sampler, err);
	if (ret)
		return ret;
	live->resolver = pipeline_resolver(pipeline);
	if (live->options.owns_terminal)
		resolver_guard_waits(
			live->resolver,
			(struct wait_guard){ sampler_fd(live->sampler), may_wait_for_names, live });
	schedule_drain(live);
	start_clocks(live, options);
	privileges_report();
	if (options->command)
		ret = launch_start(&live->launch, options->command, err);
	ret = ret ?: privileges_drop(live->options.output, options->command, err);
	if (!ret)
		start_probing(live, options->command || live->options.owns_terminal);
	return ret;
}

int live_new(const struct agent_options *options, const struct live_options *live_options,
	     struct pipeline *pipeline, struct live **out, struct error *err)
{
	struct live *live = calloc(1, sizeof(*live));
	int ret;

	if (!live)
		return fail_memory(err);
	live->options = *live_options;
	live->pipeline = pipeline;
	live->profile = pipeline_profile(pipeline);
	live->sampler_options = options->sampler;
	live->sampler_options.freq = options->sampler.freq	 ?:
					     live_options->brief ? BRIEF_FREQ :
								   STEADY_FREQ;
	live->sampler_options.needs = key_needs(hist_shape_keys(live->profile->shape));
	live->sampler_options.descendants = options->command;
	live->schedule.wants_address = live->sampler_options.needs & NEED_ADDRESS;
	live->launch.silenced = live_options->owns_terminal;
	/* Metrics are of use without the pipe, but nothing should outlive its terminal unasked. */
	live->output_fd = live_options->owns_terminal ?
				  -1 :
				  target_watch(live_options->output, !live_options->serves);
	launch_prepare(&live->launch);
	ret = start(live, options, pipeline, err);
	if (ret)
		live_free(live);
	else
		*out = live;
	return ret;
}

/* That nobody reads our output is no reason to end the command. */
static void await_command(struct live *live)
{
	while (live->launch.pid && !live->signals.ending && now_ns() < live->end) {
		poll(&(struct pollfd){ live->signals.fd, POLLIN }, 1, AWAIT_STEP_MS);
		signals_take(&live->signals, &live->launch);
	}
}

int live_free(struct live *live)
{
	bool cut_short;
	int status;

	if (!live)
		return 0;
	pipeline_use_prober(live->pipeline, NULL);
	prober_free(live->prober);
	sampler_free(live->sampler);
	if (live->output_closed)
		await_command(live);
	cut_short = live->launch.pid && !live->signals.ending;
	launch_end(&live->launch, live->signals.shared ? 0 : live->signals.ending ?: SIGTERM);
	status = cut_short ? 0 : live->launch.status;
	watch_close(&live->watch);
	if (live->output_fd >= 0)
		close(live->output_fd);
	if (live->signals.fd >= 0)
		close(live->signals.fd);
	free(live);
	return status;
}

static void hurry_for_new_code(struct live *live)
{
	if (resolver_take_news(live->resolver))
		schedule_hurry(&live->schedule);
}

/* A recipe or a probe may ask a new question, which the second call sends. */
static void serve_resolver(struct live *live)
{
	uint64_t began = thread_cpu_ns(), scans = resolver_scan_cpu_ns(live->resolver);
	bool asked;

	resolver_work(live->resolver);
	asked = live->prober && prober_plan(live->prober, live->resolver);
	if (pipeline_serve_unwinder(live->pipeline))
		resolver_work(live->resolver);
	if (recipes_learn(pipeline_recipes(live->pipeline)) || asked)
		resolver_work(live->resolver);
	scans = resolver_scan_cpu_ns(live->resolver) - scans;
	live->cpu.use.names += scans;
	live->cpu.use.samples += thread_cpu_ns() - began - scans;
}

/* Returns the reasons for which BPF woke us, or -errno. */
static int read_records(struct live *live, struct error *err)
{
	uint64_t began = thread_cpu_ns();
	int reasons = sampler_poll(live->sampler, err);

	cpu_limit_charge_records(&live->cpu, thread_cpu_ns() - began);
	return reasons;
}

/* Top annotates while it samples. A drain frees answers, so the annotation must end before one. */
static bool may_wait_for_names(void *ctx)
{
	struct live *live = ctx;

	if (poll(&(struct pollfd){ sampler_fd(live->sampler), POLLIN }, 1, 0) > 0) {
		int reasons = read_records(live, NULL);

		live->drain_is_due |= reasons < 0 || reasons & BIT(WAKE_FILLING);
		if (reasons > 0 && reasons & BIT(WAKE_PROGRAM))
			schedule_hurry(&live->schedule);
	}
	return !live->drain_is_due;
}

static int drain(struct live *live, struct error *err)
{
	uint64_t began = thread_cpu_ns();
	int ret = sampler_drain(live->sampler, err);

	live->drain_is_due = false;
	live->cpu.use.samples += thread_cpu_ns() - began;
	serve_resolver(live);
	memory_budget_keep(&live->memory, live->resolver, live->profile);
	schedule_drain(live);
	hurry_for_new_code(live);
	return ret;
}

/* Takes the sideband, and drains if the maps fill or the schedule says so. */
static int serve_sampler(struct live *live, struct error *err)
{
	int reasons = read_records(live, err);

	if (reasons < 0)
		return reasons;
	if (reasons & BIT(WAKE_FILLING))
		return drain(live, err);
	hurry_for_new_code(live);
	if (reasons & BIT(WAKE_PROGRAM))
		schedule_hurry(&live->schedule);
	if (now_ns() < schedule_deadline(&live->schedule))
		return 0;
	if (schedule_check(&live->schedule, now_ns(), sampler_status(live->sampler).records))
		return drain(live, err);
	return sampler_adjust(live->sampler, err);
}

/* Drains, and waits a while for names. Maps that fill meanwhile make the interval longer. */
static int take_last_samples(struct live *live, bool last, bool whole, struct error *err)
{
	uint64_t began = now_ns(), patience = whole ? NAMES_NS : SLICE_NAMES_NS;
	struct pollfd fds[] = { { resolver_fd(live->resolver), POLLIN },
				{ last ? -1 : sampler_fd(live->sampler), POLLIN } };
	int ret = BIT(WAKE_FILLING);

	resolver_dump_is_due(live->resolver);
	while (ret >= 0) {
		if (ret & BIT(WAKE_FILLING)) {
			live->profile->end_ns = clock_ns(CLOCK_REALTIME);
			live->interval_cut = now_ns();
			ret = drain(live, err);
		}
		if (ret < 0 || !resolver_is_busy(live->resolver) ||
		    now_ns() - began >=
			    (last && !signals_want_end(&live->signals) ? LAST_NAMES_NS : patience))
			break;
		poll(fds, ARRAY_SIZE(fds), resolver_deadline(live->resolver) ? NAMES_STEP_MS : 0);
		ret = fds[1].revents ? read_records(live, err) : 0;
		serve_resolver(live);
	}
	/* No name is given up for the sake of a scrape: its samples come with a later slice. */
	if (whole || !resolver_is_busy(live->resolver))
		pipeline_flush(live->pipeline);
	return MIN(ret, 0);
}

static int finish_interval(struct live *live, enum live_event event, bool whole, struct error *err)
{
	struct profile *profile = live->profile;
	struct sampler_status status;
	uint64_t now;
	int ret;

	if (event == LIVE_END) {
		sampler_stop(live->sampler);
		prober_stop(live->prober);
		resolver_limit_cpu(live->resolver, 0);
	}
	ret = take_last_samples(live, event == LIVE_END, whole, err);
	now = live->interval_cut;
	profile->seconds = (double)(now - live->interval_start) / NS_PER_SECOND;
	status = sampler_status(live->sampler);
	profile->cpus = status.cpus;
	profile->cpus_missing = status.cpus_missing;
	live->interval_start = now;
	/* Stay on the grid, but after a stall make one long interval and not a run of empty ones.
	 */
	if (event == LIVE_INTERVAL) {
		live->interval_end += live->options.interval_ns;
		if (live->interval_end < now_ns() + live->options.interval_ns / 4)
			live->interval_end = now_ns() + live->options.interval_ns;
	}
	return ret ?: (int)event;
}

/* Sleeps until something happens or @deadline, and attends to what is ours. */
static int wait_once(struct live *live, uint64_t deadline, struct error *err)
{
	uint64_t now = now_ns();
	uint64_t rest = live->cpu.rings_rest_until > now ? live->cpu.rings_rest_until : 0;
	struct pollfd fds[POLL_WATCHED + MAX_FILTER_PIDS] = {
		[POLL_SIGNALS] = { live->signals.fd, POLLIN },
		[POLL_SAMPLER] = { rest ? -1 : sampler_fd(live->sampler), POLLIN },
		[POLL_RESOLVER] = { resolver_fd(live->resolver), POLLIN },
		[POLL_PROBER] = { prober_fd(live->prober), POLLIN },
		[POLL_INPUT] = { live->options.input_fd, POLLIN },
		[POLL_OUTPUT] = { live->output_fd },
	};
	uint64_t due = MIN(schedule_deadline(&live->schedule), rest ?: NEVER);
	uint64_t names_due = resolver_deadline(live->resolver),
		 wake = MIN(MIN(due, deadline), names_due);
	struct timespec timeout = timespec_of(wake > now ? wake - now : 0);
	int ret = 0;

	for (size_t i = 0; i < live->watch.count; i++)
		fds[POLL_WATCHED + i] = (struct pollfd){ live->watch.fds[i], POLLIN };
	if (ppoll(fds, POLL_WATCHED + live->watch.count, &timeout, NULL) < 0 && errno != EINTR)
		return fail(err, -errno, "ppoll: %s", strerror(errno));
	now = now_ns();
	/* At the deadline the caller drains anyway. */
	if (now < deadline && (fds[POLL_SAMPLER].revents || now >= due))
		ret = serve_sampler(live, err);
	if (ret)
		return ret;
	if (fds[POLL_SAMPLER].revents || fds[POLL_RESOLVER].revents || fds[POLL_PROBER].revents ||
	    now >= MIN(due, names_due))
		serve_resolver(live);
	if (cpu_limit_apply(&live->cpu, live->schedule.drained))
		schedule_hurry(&live->schedule);
	for (size_t i = live->watch.count; i--;)
		if (fds[POLL_WATCHED + i].revents && watch_remove(&live->watch, i))
			return LIVE_END;
	if (fds[POLL_SIGNALS].revents)
		return signals_take(&live->signals, &live->launch);
	live->output_closed = fds[POLL_OUTPUT].revents;
	if (live->output_closed)
		return LIVE_END;
	return fds[POLL_INPUT].revents ? LIVE_INPUT : NO_EVENT;
}

/* A cell has the time of its first sample, so none may last into the next quantum. */
static uint64_t quantum_end(const struct live *live)
{
	const struct profile *profile = live->profile;
	uint64_t length = profile->shape.quantum_ns ?: profile->quanta.length ?: LIVE_QUANTUM_NS;
	uint64_t drained = live->schedule.drained, offset = clock_ns(CLOCK_REALTIME) - now_ns();

	if (!(profile->shape.keys & KEY_BIT(KEY_TIME)))
		return NEVER;
	return drained + length - (drained + offset) % length;
}

int live_wait(struct live *live, struct error *err)
{
	int ret = live->drain_is_due ? drain(live, err) : 0;

	if (ret < 0)
		return ret;
	memory_budget_trim(&live->memory);
	for (;;) {
		uint64_t due = quantum_end(live);
		int event = wait_once(live, MIN(MIN(live->interval_end, live->end), due), err);
		uint64_t now = now_ns();

		/* Input stays readable, and a stream of it must not put off a deadline. */
		if (event == LIVE_INPUT &&
		    (now >= live->end || (live->options.serves && now >= live->interval_end)))
			event = NO_EVENT;
		if (event == LIVE_END || (event == NO_EVENT && now >= live->end))
			return finish_interval(live, LIVE_END, true, err);
		if (event != NO_EVENT)
			return event;
		if (now >= live->interval_end)
			return finish_interval(live, LIVE_INTERVAL, true, err);
		event = now >= due ? drain(live, err) : 0;
		if (event < 0)
			return event;
	}
}

int live_slice(struct live *live, bool whole, struct error *err)
{
	return MIN(finish_interval(live, LIVE_INPUT, whole, err), 0);
}

struct sampler_status live_status(const struct live *live)
{
	return sampler_status(live->sampler);
}

void live_limit_stacks(const struct live *live, struct profile *profile)
{
	memory_budget_limit_stacks(&live->memory, profile);
}

void live_limit_sum(struct live *live, struct profile *sum)
{
	memory_budget_keep_sum(&live->memory, sum);
}

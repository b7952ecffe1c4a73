// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens run */
#include <string.h>

#include "agent/live.h"
#include "agent/served_profiles.h"
#include "agent/usage_meter.h"
#include "cli/command.h"
#include "cli/page.h"
#include "cli/page_keys.h"
#include "cli/show.h"
#include "log/whole.h"
#include "log/writer.h"
#include "util/clock.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_SECOND)

struct run {
	const struct options *options;
	struct view *view;
	struct profile *slice;	 /* what samples go to: the interval since a client last cut it */
	struct profile *earlier; /* the interval's slices before that; NULL without clients */
	struct profile *sum;	 /* NULL if each interval is shown as it is */
	struct pipeline *pipeline;
	struct live *live;
	struct writer *writer; /* NULL for a format that is written once, at the end */
	struct exporter *exporter;
	struct served_profiles *served; /* NULL without --serve-profiles */
	struct usage_meter *meter;	/* NULL if no output has workloads */
	double decay;
};

static int open_outputs(struct run *run, uint64_t interval_ns, struct error *err)
{
	const struct options *options = run->options;
	const struct format *format = options->format;
	struct exporter_options exporter = options->exporter;
	int ret;

	if (!format->appends && options->output.rotate_size)
		return fail_usage(err,
				  "--format %s is written once; --rotate-size needs text or json",
				  format->name);
	exporter.interval_ns = interval_ns;
	exporter.tags = run->view->tags = &options->tags;
	ret = exporter.listen ? exporter_new(&exporter, &run->exporter, err) : 0;
	if (!ret && exporter.serve_profiles)
		ret = served_profiles_new(exporter_mailbox(run->exporter),
					  exporter_keys(run->exporter), run->view, &run->served,
					  err);
	if (ret)
		return ret;
	if (format->appends)
		return writer_new(&options->output, &run->writer, err);
	return write_check(options->output.path, err);
}

static bool writes_log(const struct run *run)
{
	return run->options->format->appends && !run->options->format->decays;
}

static int start_meter(struct run *run, struct live_options *live, struct error *err)
{
	if (usage_meter_new(&run->meter))
		return fail_memory(err);
	if (live->interval_ns)
		return 0;
	live->input_fd = usage_meter_start_polling(run->meter);
	if (live->input_fd < 0)
		return fail(err, live->input_fd,
			    "timerfd: %s\nRaise the limit on file descriptors with `ulimit -n`.",
			    strerror(-live->input_fd));
	return 0;
}

/* Without its arguments, which may hold secrets. */
static void note_launch(struct command_run *launch, const char *program)
{
	text_set(launch->name, basename(program), TEXT_NAME);
	launch->start_ms = clock_ns(CLOCK_REALTIME) / NS_PER_MS;
}

static int start(struct run *run, struct error *err)
{
	const struct options *options = run->options;
	bool periodic = !options->agent.command || options->exporter.listen;
	struct live_options live = {
		.output = options->output.path,
		.serves = options->exporter.listen,
		.brief = options->agent.command,
		.interval_ns = options->interval_ns ?:
				       periodic	    ? DEFAULT_INTERVAL_NS :
						      0,
		.input_fd = -1,
	};
	const struct format *format = options->format;
	struct hist_shape shape;
	int ret = view_new(&options->view, &run->view, err);

	if (!ret && !format->is_page)
		ret = view_check_quantum(run->view, err);
	ret = ret ?: open_outputs(run, live.interval_ns, err);
	if (ret)
		return ret;
	shape = format->is_page ? page_live_shape(run->view, &options->view) :
				  view_shape(run->view);
	run->decay = !format->appends ? 1 : format->decays ? options->decay : 0;
	if (format->appends && shape.keys & KEY_BIT(KEY_TIME))
		run->decay = 0;
	if (run->decay > 0 && live.interval_ns && profile_new(shape, &run->sum))
		return fail_memory(err);
	if (run->exporter) {
		live.input_fd = mailbox_fd(exporter_mailbox(run->exporter));
		if (profile_new(shape, &run->earlier))
			return fail_memory(err);
		shape.keys |= exporter_keys(run->exporter);
	}
	if (run->served)
		shape.keys |= served_profiles_keys(run->served);
	if (writes_log(run) || (run->exporter && (exporter_keys(run->exporter) & WORKLOAD_KEYS))) {
		shape.keys |= WORKLOAD_KEYS;
		ret = start_meter(run, &live, err);
	}
	if (!ret && profile_new(shape, &run->slice))
		return fail_memory(err);
	if (!ret && options->agent.command)
		note_launch(&run->slice->launch, options->agent.command[0]);
	ret = ret								     ?:
		      pipeline_new(&options->agent, run->slice, &run->pipeline, err) ?:
		      live_new(&options->agent, &live, run->pipeline, &run->live, err);
	return ret || !run->exporter ? ret : exporter_start(run->exporter, err);
}

static void append_dump(struct run *run, const struct profile *profile)
{
	struct buffer dump = { 0 };

	/* On failure the writer gets no bytes, and counts a dropped dump. */
	render(run->options->format, run->view, profile, &dump);
	writer_put(run->writer, dump.bytes, dump.size);
}

static void export_slice(struct run *run, bool mid_interval)
{
	struct sampler_status sampler = live_status(run->live);
	struct writer_status log =
		run->writer ? writer_status(run->writer) : (struct writer_status){ 0 };
	struct exporter_status status = {
		.dumps_dropped = log.dropped,
		.dumps_waiting = log.waiting,
		.mid_interval = mid_interval,
		.log_late = log.late,
		.map_bytes = sampler.map_bytes,
		.freq = sampler.freq,
	};

	exporter_add(run->exporter, run->slice, &status);
}

/* Gives the slice to those that do not wait for the interval's end, which @event may be. */
static void finish_slice(struct run *run, enum live_event event, bool whole)
{
	if (run->meter)
		usage_meter_fill(run->meter, run->slice, event == LIVE_END);
	if (run->served)
		served_profiles_add(run->served, run->slice, whole, run->live);
	if (run->exporter)
		export_slice(run, event == LIVE_INPUT);
	if (!writes_log(run))
		profile_clear_workloads(run->slice);
}

static int keep_slice(struct run *run, struct error *err)
{
	if (profile_fold(run->earlier, run->slice, 1))
		return fail_memory(err);
	profile_clear(run->slice);
	live_limit_sum(run->live, run->earlier);
	return 0;
}

static int serve_clients(struct run *run, struct error *err)
{
	bool whole = mailbox_has_profile_work(exporter_mailbox(run->exporter));
	int ret = live_slice(run->live, whole, err);

	if (ret)
		return ret;
	finish_slice(run, LIVE_INPUT, whole);
	return keep_slice(run, err);
}

static int publish(struct run *run, bool last, struct error *err)
{
	bool sliced = run->earlier && run->earlier->seconds > 0;
	struct profile *interval = sliced ? run->earlier : run->slice,
		       *shown = run->sum ?: interval;
	int ret;

	finish_slice(run, last ? LIVE_END : LIVE_INTERVAL, true);
	ret = sliced ? keep_slice(run, err) : 0;
	if (ret)
		return ret;
	if (run->sum && profile_fold(run->sum, interval, run->decay))
		return fail_memory(err);
	/* Text shows only a few chains of each row, whose shares need all the stacks. */
	if ((run->writer || last) && !run->options->format->decays)
		live_limit_stacks(run->live, shown);
	if (run->writer)
		append_dump(run, shown);
	else if (last && run->options->format->is_page)
		ret = page_show(run->options, &(struct loaded){ run->view, shown, run->pipeline },
				err);
	else if (last)
		ret = show(run->options, run->view, shown, err);
	profile_clear(interval);
	if (run->sum)
		live_limit_sum(run->live, run->sum);
	return ret;
}

static int sample_until_end(struct run *run, struct error *err)
{
	int ret = 0;

	for (int event = LIVE_INTERVAL; !ret && event != LIVE_END;) {
		event = live_wait(run->live, err);
		if (event == LIVE_INTERVAL || event == LIVE_END)
			ret = publish(run, event == LIVE_END, err);
		else if (event == LIVE_HANGUP && run->writer)
			writer_reopen(run->writer);
		else if (event == LIVE_INPUT && run->exporter)
			ret = serve_clients(run, err);
		else if (event == LIVE_INPUT)
			usage_meter_poll(run->meter, run->slice);
		else if (event < 0)
			ret = event;
	}
	return ret;
}

static int run_main(const struct options *options, struct error *err)
{
	struct run run = { .options = options };
	int ret = start(&run, err) ?: sample_until_end(&run, err);
	int status = live_free(run.live);
	int closed = run.writer ? writer_close(run.writer, ret ? NULL : err) : 0;

	exporter_free(run.exporter);
	served_profiles_free(run.served);
	usage_meter_free(run.meter);
	pipeline_free(run.pipeline);
	profile_free(run.slice);
	profile_free(run.earlier);
	profile_free(run.sum);
	view_free(run.view);
	return ret ?: closed ?: status;
}

const struct command run_command = {
	.name = "run",
	.operands = "[-- COMMAND...]",
	.summary = "sample, and print a dump per interval or at the end of a COMMAND",
	.examples = "  memlens run -d 30s                        the whole machine\n"
		    "  memlens run -s sym,srcline -- ./server    one program and its children\n"
		    "  memlens run --format json -o log.json.gz --listen 9477",
	.option_sets = OPTIONS_WHERE | OPTIONS_SAMPLING | OPTIONS_INTERVAL | OPTIONS_WEIGHT |
		       OPTIONS_VIEW | OPTIONS_NESTING | OPTIONS_LIMITS | OPTIONS_DECAY |
		       OPTIONS_METRICS | OPTIONS_OUTPUT | OPTIONS_DAEMON | OPTIONS_SYMBOLS,
	.launches = true,
	.run = run_main,
};

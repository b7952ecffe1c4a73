// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens top */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/annotation.h"
#include "agent/live.h"
#include "cli/command.h"
#include "cli/load.h"
#include "cli/show.h"
#include "tui/keys.h"
#include "tui/spare_keys.h"
#include "tui/terminal.h"
#include "view/listing_table.h"

#define DEFAULT_INTERVAL_NS (2 * NS_PER_SECOND)
#define DEFAULT_ROWS 500
/* What has not come by then, or by the time that a drain is due, is shown at the next refresh. */
#define LIVE_PATIENCE_NS (500 * NS_PER_MS)

struct top {
	struct options options;
	struct loaded source;  /* live, its profile is one interval */
	struct profile *faded; /* live: the sum of those */
	struct view *listing_view;
	struct terminal *terminal;
	struct browser *browser;
	struct annotation *annotation;
	struct live *live;
	int signal_fd; /* for a file; live_wait() has its own */
	bool ran_out;  /* sampling ended, rather than the user */
};

static int open_live(struct top *top, struct error *err)
{
	const struct options *options = &top->options;
	struct loaded *source = &top->source;
	struct live_options live = {
		.brief = true,
		.interval_ns = options->interval_ns ?: DEFAULT_INTERVAL_NS,
		.owns_terminal = true,
	};
	int ret;

	if (profile_new(source->profile->shape, &top->faded))
		return fail_memory(err);
	/* The terminal first, so that no COMMAND is started in vain. */
	ret = terminal_new(&top->terminal, err);
	if (ret)
		return ret;
	live.input_fd = terminal_input_fd(top->terminal);
	return live_new(&options->agent, &live, source->pipeline, &top->live, err);
}

static int open_file(struct top *top, struct error *err)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGWINCH };
	int ret = load_files(&top->source, &top->options, top->options.operands, 1, err);
	sigset_t set;

	if (ret)
		return ret;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&set, signals[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	top->signal_fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (top->signal_fd < 0)
		return fail(err, -errno, "signalfd: %s", strerror(errno));
	return terminal_new(&top->terminal, err);
}

static int annotate(void *ctx, const struct row *row, const struct listing **listing,
		    size_t *omitted)
{
	struct top *top = ctx;
	struct resolver *resolver = pipeline_resolver(top->source.pipeline);

	annotation_free(top->annotation);
	top->annotation = NULL;
	if (resolver &&
	    annotation_new(resolver, row, 1, top->live ? LIVE_PATIENCE_NS : ANNOTATION_PATIENCE_NS,
			   &top->annotation))
		return -ENOMEM;
	*listing = top->annotation && top->annotation->count ? top->annotation->listings : NULL;
	*omitted = *listing ? top->annotation->omitted : 0;
	return 0;
}

static void limit(void *ctx, struct profile *profile)
{
	struct top *top = ctx;

	if (top->live)
		live_limit_sum(top->live, profile);
}

static int open_browser(struct top *top, struct error *err)
{
	const struct browser_options options = {
		.view = top->source.view,
		.listing_view = top->listing_view,
		.profile = top->faded ?: top->source.profile,
		.decay = top->options.decay,
		.live = top->live,
		.annotate = annotate,
		.limit = limit,
		.ctx = top,
	};

	return browser_new(&options, &top->browser) ? fail_memory(err) : 0;
}

/* What live_wait() does when there is nothing to sample. */
static int wait_for_user(struct top *top)
{
	struct pollfd fds[] = { { top->signal_fd, POLLIN },
				{ terminal_input_fd(top->terminal), POLLIN } };
	struct signalfd_siginfo info;

	if (poll(fds, ARRAY_SIZE(fds), -1) <= 0 || !fds[0].revents ||
	    read(top->signal_fd, &info, sizeof(info)) != sizeof(info))
		return LIVE_INPUT;
	return info.ssi_signo == SIGWINCH ? LIVE_RESIZE : LIVE_HANGUP;
}

static int browse(struct top *top, struct error *err)
{
	for (;;) {
		char text[256];
		int event, ret = 0;

		if (terminal_take_notice(top->terminal, text, sizeof(text)))
			browser_notify(top->browser, text);
		if (browser_draw(top->browser))
			return fail_memory(err);
		event = top->live ? live_wait(top->live, err) : wait_for_user(top);
		/* Left pending, it keeps a stalled terminal from holding up the exit. */
		if (event == LIVE_HANGUP)
			raise(SIGTERM);
		if (event < 0 || event == LIVE_HANGUP || terminal_is_gone(top->terminal))
			return MIN(event, 0);
		if (event == LIVE_INTERVAL || event == LIVE_END) {
			ret = browser_add_interval(top->browser, top->source.profile);
			profile_clear(top->source.profile);
		}
		terminal_resize(top->terminal, event == LIVE_RESIZE);
		top->ran_out = event == LIVE_END;
		if (ret || keys_read(top->browser))
			return fail_memory(err);
		if (top->ran_out || top->browser->done)
			return 0;
	}
}

/* The screen goes away with the COMMAND, which may not have lasted for one interval. */
static int show_last(const struct options *options, const struct profile *profile,
		     struct error *err)
{
	struct view *view = NULL;
	int ret = view_new(&options->view, &view, err) ?: show(options, view, profile, err);

	view_free(view);
	return ret;
}

static int top_main(const struct options *options, struct error *err)
{
	struct top top = { .options = *options, .signal_fd = -1 };
	int ret, status;

	top.options.view.instructions = true;
	top.options.view.default_top = DEFAULT_ROWS;
	ret = listing_view_new(&options->view, &top.listing_view, err) ?: terminal_check(err);
	ret = ret ?: loaded_init(&top.source, &top.options, &top.options.view, err);
	top.source.keeps_logged_keys = true;
	if (!ret &&
	    profile_set_keys(top.source.profile, top.source.profile->shape.keys | SPARE_KEYS))
		ret = fail_memory(err);
	if (!ret && !options->operand_count)
		ret = view_check_quantum(top.source.view, err);
	ret = ret ?: (options->operand_count ? open_file : open_live)(&top, err);
	ret = ret ?: open_browser(&top, err);
	ret = ret ?: browse(&top, err);
	browser_free(top.browser);
	annotation_free(top.annotation);
	terminal_free(top.terminal);
	status = live_free(top.live);
	if (!ret && top.ran_out && options->agent.command)
		ret = show_last(options, top.faded, err);
	if (top.signal_fd >= 0)
		close(top.signal_fd);
	profile_free(top.faded);
	loaded_release(&top.source);
	view_free(top.listing_view);
	return ret ?: status;
}

const struct command top_command = {
	.name = "top",
	.operands = "[FILE | -- COMMAND...]",
	.summary = "browse the table in the terminal, live or from a file; ? lists the keys",
	.examples = "  memlens top                       the whole machine\n"
		    "  memlens top -H -s container,sym   functions under their containers\n"
		    "  memlens top perf.data             a recording, or a memlens log",
	.option_sets = OPTIONS_WHERE | OPTIONS_SAMPLING | OPTIONS_INTERVAL | OPTIONS_WEIGHT |
		       OPTIONS_VIEW | OPTIONS_NESTING | OPTIONS_LIMITS | OPTIONS_DECAY |
		       OPTIONS_METRICS | OPTIONS_SYMBOLS | OPTIONS_FILES,
	.max_operands = 1,
	.launches = true,
	.run = top_main,
};

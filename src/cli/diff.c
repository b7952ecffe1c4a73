// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens diff: what changed between two logs, recordings or folders. */
#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/load.h"
#include "cli/show.h"

struct diff {
	const struct loaded *sides;
	diff_writer *write;
};

static int check_options(const struct options *options, struct error *err)
{
	struct view *view;
	int result;

	if (!strcmp(options->operands[BEFORE], "-") && !strcmp(options->operands[AFTER], "-"))
		return fail_usage(err,
				  "standard input can be only one side; name a file as the other");
	if (!options->format->write_diff)
		return fail_usage(err, "diff cannot write %s; use --format text, json or csv",
				  options->format->name);
	result = view_new(&options->view, &view, err);
	if (result)
		return result;
	if (view->hierarchy || view->stacks || view->breakdown_total)
		result = fail_usage(
			err,
			"diff compares flat rows; leave out -H, -g, --contention and --breakdown, and choose keys with -s");
	else if (view->order.count || !view->keys)
		result = fail_usage(
			err,
			"diff ranks rows by their change in cost; give -s keys, and only keys");
	view_free(view);
	return result;
}

static int load_side(const struct options *options, enum side side, struct loaded *loaded,
		     struct error *err)
{
	int result = loaded_init(loaded, options, &options->view, err);

	loaded->may_download = true;
	result = result ?: load_files(loaded, options, &options->operands[side], 1, err);
	for (size_t i = 0; !result && i < loaded->profile->count; i++) {
		const struct dump *dump = &loaded->profile->dumps[i];

		if (hist_total(dump->hist)->samples > 0 && dump_seconds(loaded->profile, dump) <= 0)
			result = fail(
				err, -EINVAL,
				"%s covers no measurable time, so it has no cost per second; record for longer, and with perf record -T",
				options->operands[side]);
	}
	return result;
}

static int check_costs(const struct profile *before, const struct profile *after, struct error *err)
{
	for (size_t i = 0; i < before->count; i++) {
		const struct event *event = &before->dumps[i].event;
		const struct dump *other = find_sampled(after, event);

		if (other && find_sampled(before, event) &&
		    !event_costs_alike(event, &other->event))
			return fail(
				err, -EINVAL,
				"the sides weigh event %s in different ways, so its costs cannot be compared; make both with the same --weight, or perf's -W and -d",
				event->name.escaped);
	}
	return 0;
}

/* Without -s each side came with its own keys. The one that has fewer decides. */
static const struct view *common_view(const struct loaded sides[SIDE_COUNT])
{
	for (int side = 0; side < SIDE_COUNT; side++)
		if (!(sides[side].profile->shape.keys & ~sides[!side].profile->shape.keys))
			return sides[side].view;
	return NULL;
}

static int write_sides(FILE *out, void *ctx)
{
	const struct diff *diff = ctx;
	const struct loaded *sides = diff->sides;
	const struct profile *const profiles[] = { sides[BEFORE].profile, sides[AFTER].profile };

	return for_each_comparison(common_view(sides), profiles, diff->write, out);
}

static int diff(const struct options *options, struct error *err)
{
	struct loaded sides[SIDE_COUNT] = { 0 };
	int result = check_options(options, err);

	for (int side = 0; side < SIDE_COUNT && !result; side++)
		result = load_side(options, side, &sides[side], err);
	inputs_hint_rotated(options->operands, SIDE_COUNT);
	if (!result && !common_view(sides))
		result = fail(err, -ENOKEY,
			      "%s and %s have different keys; name those that they share with -s",
			      options->operands[BEFORE], options->operands[AFTER]);
	result = result ?: check_costs(sides[BEFORE].profile, sides[AFTER].profile, err);
	result = result ?:
			  show_with(options, write_sides,
				    &(struct diff){ sides, options->format->write_diff }, err);
	for (int side = 0; side < SIDE_COUNT; side++)
		loaded_release(&sides[side]);
	return result;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "BEFORE AFTER",
	.summary = "rank rows by their change in cost per second between two files or folders",
	.examples = "  memlens diff logs/web-1 logs/web-2\n"
		    "  memlens diff -s sym perf.data.old perf.data",
	.option_sets = OPTIONS_WHERE | OPTIONS_WEIGHT | OPTIONS_VIEW | OPTIONS_LIMITS |
		       OPTIONS_OUTPUT | OPTIONS_SYMBOLS | OPTIONS_FILES,
	.unlisted_sets = OPTIONS_NESTING,
	.min_operands = 2,
	.max_operands = 2,
	.run = diff,
};

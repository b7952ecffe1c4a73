// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens diff: what changed between two logs, recordings or folders, or two windows of them. */
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/load.h"
#include "cli/page.h"
#include "cli/show.h"
#include "util/clock.h"
#include "view/field.h"

struct diff {
	const struct loaded *sides;
	diff_writer *write;
};

static const char *const window_options[SIDE_COUNT] = { "--before", "--after" };

static int check_two_sides(const struct options *options, struct error *err)
{
	if (options->operand_count != SIDE_COUNT)
		return fail_usage(
			err,
			"%s; give two files or folders, or choose two windows with --before and --after\nUsage: memlens diff [OPTION...] %s",
			options->operand_count < SIDE_COUNT ? "an argument is missing" :
							      "there are too many arguments",
			diff_command.operands);
	if (!strcmp(options->operands[BEFORE], "-") && !strcmp(options->operands[AFTER], "-"))
		return fail_usage(err,
				  "standard input can be only one side; name a file as the other");
	return 0;
}

static int check_windows(const struct options *options, struct error *err)
{
	struct stat st;

	if (!options->windows[BEFORE] || !options->windows[AFTER])
		return fail_usage(err, "--before and --after go together; add %s FROM..TO",
				  window_options[!options->windows[AFTER]]);
	if (options->since || options->until)
		return fail_usage(
			err,
			"--before and --after choose the times; leave out --since and --until");
	for (size_t i = 0; i < options->operand_count; i++)
		if (!strcmp(options->operands[i], "-") ||
		    (!stat(options->operands[i], &st) && S_ISFIFO(st.st_mode)))
			return fail_usage(
				err,
				"'%s' can be read only once, and there are two windows; save it to a file first",
				options->operands[i]);
	return 0;
}

static bool names_line_field(const struct view *view)
{
	for (size_t i = 0; i < view->named.count; i++)
		if (field_descs[view->named.at[i].kind].of_line)
			return true;
	return false;
}

static int check_options(const struct options *options, struct error *err)
{
	bool windowed = options->windows[BEFORE] || options->windows[AFTER];
	int result = (windowed ? check_windows : check_two_sides)(options, err);
	struct view *view;

	if (result)
		return result;
	if (!options->format->write_diff)
		return fail_usage(err, "diff cannot write %s; use --format text, json, csv or html",
				  options->format->name);
	result = view_new(&options->view, &view, err);
	if (result)
		return result;
	if (view->hierarchy || view->stacks || view->breakdown_total)
		result = fail_usage(
			err,
			"diff compares flat rows; leave out -H, -g, --contention and --breakdown, and choose keys with -s");
	else if (view->keys & KEY_BIT(KEY_TIME))
		result = fail_usage(
			err,
			"diff has no time line; leave out the key 'time', and choose windows with --before and --after");
	else if (names_line_field(view))
		result = fail_usage(
			err,
			"diff compares numbers; leave sharing, threads and cpus out of -F, or use report");
	else if (!view->keys)
		result = fail_usage(err, "diff compares rows; add a key, such as sym, to -s or -F");
	else if (view->order.count)
		result = fail_usage(
			err,
			"diff ranks rows by their change in cost; give -s keys, and only keys");
	view_free(view);
	return result;
}

/* Both are read against one clock, so that 2h..1h and 1h..now meet exactly. */
static int parse_windows(const struct options *options, struct time_range windows[SIDE_COUNT],
			 struct error *err)
{
	uint64_t now = clock_ns(CLOCK_REALTIME);
	int result = 0;

	for (int side = 0; side < SIDE_COUNT && !result; side++)
		result = time_range_from_window(window_options[side], options->windows[side], now,
						&windows[side], err);
	if (!result && time_ranges_overlap(&windows[BEFORE], &windows[AFTER]))
		notice("warning: --before and --after overlap, which makes every change look smaller");
	return result;
}

static int load_side(const struct options *options, enum side side, const struct time_range *window,
		     struct loaded *loaded, struct error *err)
{
	const char *fields = options->view.fields;
	int result = loaded_init(loaded, options, &options->view, err);

	if (result)
		return result;
	loaded->may_download = true;
	loaded->key_choice = KEYS_FOR_DIFF;
	if (!options->windows[side])
		return load_files(loaded, options, &options->operands[side], 1, err);
	if (!fields || fields[strspn(fields, " \t")] == '+')
		loaded->key_choice = KEYS_AS_LOGGED;
	result = load_files_within(loaded, options, window, options->operands,
				   options->operand_count, err);
	if (!result && !loaded->profile->end_ns)
		return fail(
			err, -ENODATA,
			"%s %s has nothing to compare; `memlens report -s host,time` shows what the files cover",
			window_options[side], options->windows[side]);
	return result;
}

static const char *name_of(const struct options *options, enum side side)
{
	return options->windows[side] ?: options->operands[side];
}

static int check_seconds(const char *name, const struct profile *profile, struct error *err)
{
	for (const struct dump *dump = profile->dumps; dump < profile->dumps + profile->count;
	     dump++)
		if (dump_has_samples(dump) && dump_seconds(profile, dump) <= 0)
			return fail(
				err, -EINVAL,
				"%s covers no measurable time, so it has no cost per second; add --compare total, or record for longer, and with perf record -T",
				name);
	return 0;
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
static struct view *common_view(const struct loaded sides[SIDE_COUNT])
{
	for (int side = 0; side < SIDE_COUNT; side++)
		if (!(sides[side].view->keys & ~sides[!side].profile->shape.keys))
			return sides[side].view;
	return NULL;
}

/* Programs keep the order and the measure that they have always had, unless they ask. */
static void choose_measure(const struct options *options, const struct loaded sides[SIDE_COUNT])
{
	diff_writer *write = options->format->write_diff;
	bool for_people = write != json_write_diff && write != csv_write_diff;
	struct view *view = common_view(sides);

	view->noise_last = for_people;
	if (options->compare)
		view->by_total = options->compare == COMPARED_TOTAL;
	else
		view->by_total = for_people && sides[BEFORE].profile->launch.start_ms &&
				 sides[AFTER].profile->launch.start_ms;
}

static int write_sides(FILE *out, void *ctx)
{
	const struct diff *diff = ctx;
	const struct loaded *sides = diff->sides;
	const struct profile *const profiles[] = { sides[BEFORE].profile, sides[AFTER].profile };

	if (diff->write == html_write_diff)
		return page_write_diff(out, common_view(sides), sides);
	return for_each_comparison(common_view(sides), profiles, diff->write, out);
}

static int diff(const struct options *options, struct error *err)
{
	struct loaded sides[SIDE_COUNT] = { 0 };
	struct time_range windows[SIDE_COUNT] = { 0 };
	int result = check_options(options, err);

	if (!result && options->windows[BEFORE])
		result = parse_windows(options, windows, err);
	for (int side = 0; side < SIDE_COUNT && !result; side++)
		result = load_side(options, side, &windows[side], &sides[side], err);
	inputs_hint_rotated(options->operands, options->operand_count);
	if (!result && !common_view(sides))
		result = fail(err, -ENOKEY,
			      "%s and %s have different keys; name those that they share with -s",
			      name_of(options, BEFORE), name_of(options, AFTER));
	if (!result)
		choose_measure(options, sides);
	for (int side = 0; side < SIDE_COUNT && !result && !common_view(sides)->by_total; side++)
		result = check_seconds(name_of(options, side), sides[side].profile, err);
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
	.operands = "BEFORE AFTER | --before FROM..TO --after FROM..TO FILE...",
	.summary =
		"rank rows by their change in cost between two files, folders or windows of time",
	.examples = "  memlens diff logs/web-1 logs/web-2\n"
		    "  memlens diff --before 13:00..14:00 --after 14:00..15:00 logs\n"
		    "  memlens diff --compare total -s sym perf.data.old perf.data",
	.option_sets = OPTIONS_WHERE | OPTIONS_WEIGHT | OPTIONS_VIEW | OPTIONS_LIMITS |
		       OPTIONS_OUTPUT | OPTIONS_SYMBOLS | OPTIONS_FILES | OPTIONS_DIFF,
	.unlisted_sets = OPTIONS_NESTING,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = diff,
};

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens annotate */
#include <sys/stat.h>

#include "agent/layout.h"
#include "agent/live.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/load.h"
#include "cli/log_code.h"
#include "cli/show.h"
#include "format/formats.h"
#include "log/whole.h"
#include "symbolize/demangle.h"
#include "view/match.h"

#define MAX_NAMESAKES 16

struct annotate {
	struct loaded source;
	struct live *live;
	listing_writer *write_listing;
	struct symbol_name symbol;
	const char *typed;
	char **file; /* or NULL */
	bool is_type;
	size_t written;
	const struct agent_options *options;
	struct error log_error; /* if .log_failed */
	bool from_log, log_failed;
};

/* Below this, what --top cut from a log cannot change the picture. */
#define NOTABLE_PERCENT 0.5

static int annotate_row(struct annotate *annotate, const struct dump *dump, const struct row *row,
			struct annotation **out)
{
	double cut = percent(hist_rest(dump->hist)->cost, hist_total(dump->hist)->cost);
	int ret;

	if (!annotate->from_log)
		return (annotate->is_type ? layout_annotation_new : annotation_new)(
			pipeline_resolver(annotate->source.pipeline), row, MAX_NAMESAKES,
			ANNOTATION_PATIENCE_NS, out);
	if (cut >= NOTABLE_PERCENT)
		notice("warning: %.1f%% of the logged cost is in " NAME_REST
		       ", and may hold more of %s; log with a higher --top",
		       cut, annotate->symbol.sym);
	ret = log_annotation_new(annotate->options, dump, row, MAX_NAMESAKES, out,
				 &annotate->log_error);
	annotate->log_failed = ret;
	return ret;
}

static int write_row(FILE *out, struct annotate *annotate, const struct table *table,
		     const struct row *row)
{
	struct annotation *annotation;
	int ret = annotate_row(annotate, table->dump, row, &annotation);

	if (ret)
		return ret;
	if (annotation->count > 1)
		notice("%zu %s in %s are named %s; showing %zu, the costliest first",
		       annotation->count + annotation->omitted,
		       annotate->is_type ? "types" : "functions", annotate->symbol.dso,
		       annotate->symbol.sym, annotation->count);
	for (size_t i = 0; !ret && i < annotation->count; i++) {
		const struct listing *listing = &annotation->listings[i];
		struct table *numbers = NULL;

		ret = listing_table_new(annotate->source.view, table, listing, 0, &numbers);
		if (!ret)
			ret = annotate->write_listing(out,
						      &(struct annotated){ table, listing, numbers,
									   !annotate->written++ });
		table_free(numbers);
	}
	annotation_free(annotation);
	return ret;
}

static int write_events(FILE *out, void *ctx)
{
	struct annotate *annotate = ctx;
	const struct profile *profile = annotate->source.profile;
	const struct table_options options = { .filter = annotate->symbol.sym, .all_rows = true };
	int ret = 0;

	for (size_t i = 0; !ret && i < profile->count; i++) {
		struct table *table = NULL;
		const struct row *row;

		ret = table_new(annotate->source.view, profile, &profile->dumps[i], &options,
				&table);
		if (!ret && (row = symbol_row(table, annotate->symbol)))
			ret = write_row(out, annotate, table, row);
		table_free(table);
	}
	return ret;
}

static int sample(struct annotate *annotate, const struct options *options, struct error *err)
{
	const struct live_options live = { .brief = true,
					   .output = options->output.path,
					   .input_fd = -1 };
	int ret = live_new(&options->agent, &live, annotate->source.pipeline, &annotate->live, err);

	if (ret)
		return ret;
	if (!options->agent.command && !options->agent.duration_ns)
		notice("sampling; press Ctrl-C to see %s", annotate->typed);
	do
		ret = live_wait(annotate->live, err);
	while (ret >= 0 && ret != LIVE_END && ret != LIVE_HANGUP);
	return ret == LIVE_HANGUP ? fail(err, -EINTR, "hung up") : MIN(ret, 0);
}

/* A folder may hold recordings too, which the keys of a log serve as well, but more slowly. */
static bool may_be_log(const char *path)
{
	struct stat st;

	return strcmp(path, "-") && !stat(path, &st) &&
	       (S_ISDIR(st.st_mode) || (S_ISREG(st.st_mode) && !is_recording(path, "")));
}

static bool has_logged_rows(const struct profile *profile)
{
	const struct hist_entry *entry;

	for (size_t i = 0; i < profile->count; i++)
		for (size_t at = 0; (entry = hist_next(profile->dumps[i].hist, &at));)
			if (!hist_entry_detail(entry, DETAIL_INSTRUCTIONS))
				return true;
	return false;
}

static int load(struct annotate *annotate, const struct options *options, struct error *err)
{
	struct hist_shape *shape = &annotate->source.profile->shape;
	int ret;

	annotate->from_log = may_be_log(*annotate->file);
	if (annotate->from_log) {
		shape->hidden_keys |= LOGGED_CODE_KEYS;
		shape->keys |= LOGGED_CODE_KEYS;
	}
	ret = load_files(&annotate->source, options, annotate->file, 1, err);
	if (!annotate->from_log &&
	    (ret == -ENOKEY || (!ret && !pipeline_resolver(annotate->source.pipeline))))
		return fail(err, -ENODATA,
			    "a log cannot be annotated from a pipe; save it to a file first");
	if (ret == -ENOKEY && options->view.where_count)
		error_append(
			err,
			"\nTo be annotated, a log needs `memlens run --detail`, and the keys of --where.");
	else if (ret == -ENOKEY)
		return fail(
			err, -ENODATA,
			"%s has dumps that hold no instructions; log with `memlens run --detail`, or annotate a perf.data file, a COMMAND, or a process with -p",
			*annotate->file);
	/* The files of recordings are at hand, also those that have no build id. */
	if (!ret && pipeline_resolver(annotate->source.pipeline) &&
	    !has_logged_rows(annotate->source.profile))
		annotate->from_log = false;
	return ret;
}

static int annotate_main(const struct options *options, struct error *err)
{
	char plain[MAX_NAME];
	size_t names = options->type ? 0 : 1;
	struct annotate annotate = {
		.source.for_listing = true,
		.write_listing = options->format->write_listing,
		.typed = options->type ?: options->operands[0],
		.file = options->operand_count > names ? options->operands + names : NULL,
		.is_type = options->type,
		.options = &options->agent,
	};
	const struct symbol_name wanted = { options->dso, demangle(&(struct demangler){ 0 },
								   annotate.typed, plain) };
	int ret, status;

	if (options->type && annotate.write_listing != text_write_listing &&
	    annotate.write_listing != json_write_listing)
		return fail_usage(err, "--format: annotate --type writes text or json, not '%s'",
				  options->format->name);
	if (!annotate.write_listing)
		return fail_usage(err, "--format: annotate writes text, json or csv, not '%s'",
				  options->format->name);
	ret = write_check(options->output.path, err);
	ret = ret ?: loaded_init(&annotate.source, options, &options->view, err);
	ret = ret ?: (annotate.file ? load : sample)(&annotate, options, err);
	if (!ret)
		ret = symbol_match(annotate.source.view, annotate.source.profile, wanted,
				   &annotate.symbol, err);
	/* Before the sampler goes, since kernel code is read through it. */
	ret = ret ?: show_with(options, write_events, &annotate, err);
	if (annotate.log_failed)
		*err = annotate.log_error;
	status = live_free(annotate.live);
	loaded_release(&annotate.source);
	return ret ?: status;
}

const struct command annotate_command = {
	.name = "annotate",
	.operands = "SYMBOL [FILE | -- COMMAND...]",
	.summary = "show a function's source and instructions, each with its share of the cost",
	.examples =
		"  memlens annotate find_session -p 4242 -d 10s    a running process\n"
		"  memlens annotate find_session -- ./server       a program, to its end\n"
		"  memlens annotate --type session -p 4242 -d 10s  the members of a struct\n"
		"  memlens annotate find_session logs              logs of `memlens run --detail`\n"
		"  memlens annotate memcpy --dso libc.so.6 perf.data",
	.option_sets = OPTIONS_WHERE | OPTIONS_SAMPLING | OPTIONS_WEIGHT | OPTIONS_METRICS |
		       OPTIONS_OUTPUT | OPTIONS_SYMBOLS | OPTIONS_FILES | OPTIONS_DSO,
	.unlisted_sets = OPTIONS_INTERVAL,
	.min_operands = 1,
	.max_operands = 2,
	.launches = true,
	.run = annotate_main,
};

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens annotate */
#include "agent/layout.h"
#include "agent/live.h"
#include "cli/command.h"
#include "cli/load.h"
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
};

static int write_row(FILE *out, struct annotate *annotate, const struct table *table,
		     const struct row *row)
{
	struct annotation *annotation;
	int ret = (annotate->is_type ? layout_annotation_new : annotation_new)(
		pipeline_resolver(annotate->source.pipeline), row, MAX_NAMESAKES,
		ANNOTATION_PATIENCE_NS, &annotation);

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

static int load(struct annotate *annotate, const struct options *options, struct error *err)
{
	int ret = load_files(&annotate->source, options, annotate->file, 1, err);

	if (ret == -ENOKEY || (!ret && !pipeline_resolver(annotate->source.pipeline)))
		return fail(
			err, -ENODATA,
			"%s is a memlens log, which holds no instructions; annotate a perf.data file, a COMMAND, or a process with -p",
			*annotate->file);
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
	status = live_free(annotate.live);
	loaded_release(&annotate.source);
	return ret ?: status;
}

const struct command annotate_command = {
	.name = "annotate",
	.operands = "SYMBOL [FILE | -- COMMAND...]",
	.summary = "show a function's source and instructions, each with its share of the cost",
	.examples = "  memlens annotate find_session -p 4242 -d 10s    a running process\n"
		    "  memlens annotate find_session -- ./server       a program, to its end\n"
		    "  memlens annotate --type session -p 4242 -d 10s  the members of a struct\n"
		    "  memlens annotate memcpy --dso libc.so.6 perf.data",
	.option_sets = OPTIONS_WHERE | OPTIONS_SAMPLING | OPTIONS_WEIGHT | OPTIONS_METRICS |
		       OPTIONS_OUTPUT | OPTIONS_SYMBOLS | OPTIONS_FILES | OPTIONS_DSO,
	.unlisted_sets = OPTIONS_INTERVAL,
	.min_operands = 1,
	.max_operands = 2,
	.launches = true,
	.run = annotate_main,
};

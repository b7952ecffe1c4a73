// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.h"

#include <argp.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/option_table.h"
#include "util/buffer.h"

#define FIRST_LONG_KEY 0x100
#define VARIABLE_NAME_SIZE 48
#define PREFIX "MEMLENS_"
#define MAX_SLIP 3 /* letters */

/* Their order is that of --help. */
static const struct heading {
	unsigned int sets;
	const char *title;
} headings[] = {
	{ OPTIONS_SAMPLING | OPTIONS_INTERVAL | OPTIONS_WEIGHT, "Samples:" },
	{ OPTIONS_VIEW | OPTIONS_WHERE | OPTIONS_NESTING | OPTIONS_LIMITS | OPTIONS_DECAY |
		  OPTIONS_METRICS,
	  "Rows and columns:" },
	{ OPTIONS_DIFF, "What to compare:" },
	{ OPTIONS_OUTPUT | OPTIONS_DAEMON, "Output:" },
	{ OPTIONS_SYMBOLS | OPTIONS_FILES | OPTIONS_DSO, "Names and files:" },
};

struct command_parser {
	const struct command *command;
	struct options *options;
	struct error *err;
	bool given[MAX_OPTIONS];
};

static int key_of(const struct option_desc *desc)
{
	return desc->letter ?: FIRST_LONG_KEY + (int)(desc - option_descs);
}

static int apply(struct command_parser *parser, const struct option_desc *desc,
		 const char *spelling, const char *text)
{
	int ret = desc->parse(&(struct option_use){
		desc, text, parser->options, (char *)parser->options + desc->offset, parser->err });

	if (ret == -EINVAL || ret == -ERANGE)
		return fail_usage(parser->err, "%s takes %s, not '%s'", spelling, desc->expects,
				  text);
	return ret;
}

static error_t on_option(int key, char *text, struct argp_state *state)
{
	struct command_parser *parser = state->input;
	char spelling[32];

	if (key == ARGP_KEY_INIT)
		state->err_stream = NULL; /* a mistake is ours to report */
	if (key == 'h')
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	if (key == ARGP_KEY_ARGS) {
		parser->options->operands = state->argv + state->next;
		parser->options->operand_count = state->argc - state->next;
		return 0;
	}
	for (const struct option_desc *desc = option_descs; desc->name; desc++) {
		if (key_of(desc) == key) {
			parser->given[desc - option_descs] = true;
			snprintf(spelling, sizeof(spelling), "--%s", desc->name);
			return -apply(parser, desc, spelling, text);
		}
	}
	return ARGP_ERR_UNKNOWN;
}

/* getopt() complains on standard error, and would repeat a word with whatever it holds. */
static int run_argp(const struct argp *argp, int argc, char **argv, struct command_parser *parser)
{
	struct buffer said = { 0 };
	FILE *usual = stderr, *captured = buffer_open(&said);
	size_t prefix = strlen(argv[0]) + strlen(": ");
	int ret;

	if (!captured)
		return fail_memory(parser->err);
	stderr = captured;
	ret = -argp_parse(argp, argc, argv, 0, NULL, parser);
	stderr = usual;
	fclose(captured);
	if (said.size > prefix)
		ret = fail_usage(parser->err, "%.*s\nSee `%s --help`.",
				 (int)(said.size - prefix - 1), said.bytes + prefix, argv[0]);
	buffer_release(&said);
	return ret;
}

static int parse_words(struct command_parser *parser, int argc, char **argv)
{
	struct argp_option list[MAX_OPTIONS + ARRAY_SIZE(headings) + 2] = {
		{ NULL, 'h', NULL, OPTION_HIDDEN },
	};
	const struct command *command = parser->command;
	char name[32], doc[2048], *typed = argv[0];
	struct argp argp = { list, on_option, command->operands, doc };
	struct argp_option *next = list + 1;
	int ret;

	for (int group = 1; group <= (int)ARRAY_SIZE(headings); group++) {
		unsigned int sets =
			headings[group - 1].sets & (command->option_sets | command->unlisted_sets);

		if (sets & command->option_sets)
			*next++ = (struct argp_option){ .doc = headings[group - 1].title,
							.group = group };
		for (const struct option_desc *desc = option_descs; desc->name; desc++)
			if (desc->set & sets)
				*next++ = (struct argp_option){
					desc->name,
					key_of(desc),
					desc->argument,
					desc->set & command->unlisted_sets ? OPTION_HIDDEN : 0,
					desc->help,
					group
				};
	}
	snprintf(
		doc, sizeof(doc), "%c%s.\v%s%s%s%s", toupper(command->summary[0]),
		command->summary + 1, command->examples ? "Examples:\n" : "",
		command->examples ?: "", command->examples ? "\n\n" : "",
		command->option_sets ?
			"An option can also be set as a variable: MEMLENS_MAX_MEMORY for --max-memory." :
			"");
	snprintf(name, sizeof(name), "memlens %s", command->name);
	argv[0] = name;
	ret = run_argp(&argp, argc, argv, parser);
	argv[0] = typed;
	return ret;
}

/* MEMLENS_MAX_MEMORY for --max-memory. Returns @name. */
static char *variable_name(const struct option_desc *desc, char name[VARIABLE_NAME_SIZE])
{
	snprintf(name, VARIABLE_NAME_SIZE, PREFIX "%s", desc->name);
	for (char *c = name; *c; c++)
		*c = *c == '-' ? '_' : (char)toupper(*c);
	return name;
}

/* What Kubernetes sets in each pod for a Service named memlens or memlens-something. */
static bool is_service_link(const char *setting)
{
	static const char *const patterns[] = { "*_SERVICE_HOST=*", "*_SERVICE_PORT[=_]*",
						"*_PORT=*://*", "*_PORT_[0-9]*=*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], setting, 0))
			return true;
	return false;
}

static void check_name(const char *typed)
{
	char names[MAX_OPTIONS][VARIABLE_NAME_SIZE];
	struct suggestion nearest = { typed };

	suggestion_offer(&nearest, PREFIX "DEBUG");
	suggestion_offer(&nearest, PREFIX "TEST_DATA");
	suggestion_offer(&nearest, PREFIX "TIMER_IP");
	for (size_t i = 0; option_descs[i].name; i++)
		suggestion_offer(&nearest, variable_name(&option_descs[i], names[i]));
	if (nearest.distance > MAX_SLIP)
		notice("warning: %s is no option, and is ignored; see `memlens run --help`", typed);
	else if (strcmp(typed, nearest.best))
		notice("warning: %s is no option, and is ignored; did you mean %s?", typed,
		       nearest.best);
}

/* Names each that is set and means nothing to any command. */
static void warn_of_unknown_variables(void)
{
	for (char **setting = environ; *setting; setting++) {
		const char *equals = strchr(*setting, '=');
		char typed[128];

		if (strncasecmp(*setting, PREFIX, strlen(PREFIX)) || !equals || !equals[1] ||
		    is_service_link(*setting))
			continue;
		snprintf(typed, sizeof(typed), "%.*s", (int)(equals - *setting), *setting);
		check_name(typed);
	}
}

static int parse_variables(struct command_parser *parser)
{
	struct sampler_options *sampler = &parser->options->agent.sampler, typed = *sampler;

	for (const struct option_desc *desc = option_descs; desc->name; desc++) {
		char name[VARIABLE_NAME_SIZE];
		const char *text;
		int ret;

		if (parser->given[desc - option_descs] ||
		    !(desc->set & parser->command->option_sets))
			continue;
		text = getenv(variable_name(desc, name));
		ret = text && *text ? apply(parser, desc, name, text) : 0;
		if (ret)
			return ret;
	}
	/* Each pair is one choice, and the command line makes it. */
	if (typed.user || typed.kernel) {
		sampler->user = typed.user;
		sampler->kernel = typed.kernel;
	}
	if (typed.freq || typed.period) {
		sampler->freq = typed.freq;
		sampler->period = typed.period;
	}
	return 0;
}

static size_t count_operands(const struct options *options)
{
	return options->operand_count + !!options->type;
}

static int check(const struct command *command, const struct options *options, struct error *err)
{
	if (count_operands(options) > command->max_operands)
		return fail_usage(err, "unexpected '%s'%s\nUsage: memlens %s [OPTION...] %s",
				  options->operands[command->max_operands - !!options->type],
				  command->launches ? "; put -- before a command to profile" : "",
				  command->name, command->operands ?: "");
	if (count_operands(options) < command->min_operands)
		return fail_usage(err, "an argument is missing\nUsage: memlens %s [OPTION...] %s",
				  command->name, command->operands);
	if (options->agent.command && count_operands(options) > command->min_operands)
		return fail_usage(err, "give %s a FILE or a COMMAND, not both", command->name);
	if (options->agent.command && !options->agent.command[0])
		return fail_usage(err, "no command follows --; give one, or leave -- out");
	if (options->agent.command && options->agent.sampler.pid_count)
		return fail_usage(err,
				  "--pid and a command both choose the processes; give only one");
	if (options->agent.sampler.freq && options->agent.sampler.period)
		return fail_usage(err, "--freq and --period both set the rate; give only one");
	if (options->output.rotate_size && !options->output.path)
		return fail_usage(err, "--rotate-size needs a file to rotate; add -o FILE");
	if (options->output.rotate_keep != option_defaults.output.rotate_keep &&
	    !options->output.rotate_size)
		notice("--rotate-keep has no effect without --rotate-size");
	if ((options->exporter.labels || options->exporter.max_series) && !options->exporter.listen)
		return fail_usage(err,
				  "--labels and --max-series shape /metrics; add --listen PORT");
	if (options->exporter.serve_profiles && !options->exporter.listen)
		return fail_usage(err, "--serve-profiles needs a port; add --listen PORT");
	return 0;
}

/* A filter that is ignored gives numbers that look right. Variables serve many commands. */
static void warn_of_idle_options(const struct command_parser *parser)
{
	const struct command *command = parser->command;
	bool reads_file = count_operands(parser->options) > command->min_operands;
	unsigned int idle = reads_file ? OPTIONS_SAMPLING | OPTIONS_INTERVAL :
					 OPTIONS_FILES | command->unlisted_sets;

	for (const struct option_desc *desc = option_descs; command->launches && desc->name; desc++)
		if (parser->given[desc - option_descs] && (desc->set & idle))
			notice("warning: --%s has no effect %s", desc->name,
			       reads_file ? "on a file" : "here");
}

static bool wants_color(const struct options *options)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	if ((no_color && *no_color) || (term && !strcmp(term, "dumb")))
		return false;
	return (!options->output.path || !strcmp(options->output.path, "-")) &&
	       isatty(STDOUT_FILENO);
}

int options_parse(const struct command *command, int argc, char **argv, struct options *options,
		  struct error *err)
{
	struct command_parser parser = { command, options, err };
	int ret;

	*options = option_defaults;
	for (int i = 1; command->launches && i < argc; i++) {
		if (!strcmp(argv[i], "--")) {
			options->agent.command = argv + i + 1;
			argc = i;
		}
	}
	ret = parse_words(&parser, argc, argv) ?: parse_variables(&parser);
	options->view.color = wants_color(options);
	warn_of_unknown_variables();
	ret = ret ?: check(command, options, err);
	ret = ret ?: format_choose(options->format_name, &options->view, &options->format, err);
	if (!ret)
		warn_of_idle_options(&parser);
	return ret;
}

void options_release(struct options *options)
{
	free((void *)options->view.where);
	free((void *)options->view.metrics.asked);
	free((void *)options->view.metrics.files);
}

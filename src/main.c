// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the command, and turns its result into an exit status. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/command.h"
#include "util/text.h"

static const struct command *const commands[] = {
	&run_command,  &top_command,	&report_command, &annotate_command,
	&diff_command, &doctor_command, &list_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: memlens COMMAND [OPTION...]\n"
	      "Shows which code waits on memory, and where that memory was.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nStart with `sudo memlens run -d 10s`. `memlens COMMAND --help` lists a command's\n"
	      "options, and `memlens --version` the version.\n",
	      out);
}

static int run(const struct command *command, int argc, char **argv, struct error *err)
{
	struct options options;
	int ret = options_parse(command, argc, argv, &options, err);

	if (!ret)
		ret = command->run(&options, err);
	options_release(&options);
	return ret;
}

static bool is_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int dispatch(int argc, char **argv, struct error *err)
{
	struct suggestion nearest = { .typed = argv[0] };
	char *help_words[] = { argv[1], "--help", NULL };
	bool help = is_help(argv[0]);

	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("memlens " VERSION);
		return 0;
	}
	if (help && (argc == 1 || is_help(argv[1]))) {
		print_help(stdout);
		return 0;
	}
	if (help) {
		argc = 2;
		argv = help_words;
		nearest.typed = argv[0];
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcasecmp(argv[0], commands[i]->name))
			return run(commands[i], argc, argv, err);
		suggestion_offer(&nearest, commands[i]->name);
	}
	if (argv[0][0] == '-')
		return fail_usage(err, "the command comes before its options: memlens run %s ...",
				  argv[0]);
	return fail_usage(err, "unknown command '%s'; did you mean '%s'? See `memlens --help`.",
			  argv[0], nearest.best);
}

/* Or the first file that we open would receive our messages. Writing to these still fails. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	int ret;

	fill_closed_streams();
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	ret = dispatch(argc - 1, argv + 1, &err);
	if (!ret && (fflush(stdout) || ferror(stdout)))
		ret = fail(&err, -EIO, "cannot write to standard output: %s", strerror(errno));
	if (ret >= 0)
		return ret;
	if (!err.text[0])
		error_append(&err, "%s", strerror(-ret));
	notice_error(&err);
	return err.status ?: err.usage ? EXIT_USAGE : EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "log/foreign.h"
#include "log/line_queue.h"
#include "log/objects_field.h"
#include "log/reader.h"
#include "util/json_parse.h"
#include "util/progress.h"

#define MAX_FAILURES_PER_LINE 16
#define MAX_WARNINGS 5
#define GUESSED_LINES 16

struct log {
	const struct input_file *input;
	struct line_queue *queue;
	struct queued_line *line;
	struct text_line left; /* of the current line: what has not been searched */
	unsigned int failures; /* to parse, in this line */
	bool unmarked;	       /* .left has no DUMP_START, so it need not be searched again */
	struct json_node *json;
	uint64_t line_number, dumps, outside, skipped, too_long;
	const char *guess;    /* what the file is, if it turns out to have no dump */
	double newer_version; /* claimed by an object that did not look like a dump */
	const char *joined;   /* what a file is that was joined to it */
	bool has_text, has_objects;
	struct progress progress;
};

int log_new(const struct input_file *input, struct log **out, struct error *err)
{
	struct log *log = calloc(1, sizeof(*log));
	struct stat status;

	if (!log || line_queue_new(input, &log->queue)) {
		free(log);
		return fail_memory(err);
	}
	log->input = input;
	if (!fstat(input->fd, &status) && S_ISREG(status.st_mode))
		progress_start(&log->progress, input->name, status.st_size);
	*out = log;
	return 0;
}

void log_free(struct log *log)
{
	if (!log)
		return;
	progress_end(&log->progress);
	line_queue_free(log->queue);
	free(log);
}

uint64_t log_line_number(const struct log *log)
{
	return log->line_number;
}

uint64_t log_outside(const struct log *log)
{
	return log->outside;
}

static void skip(struct log *log, const char *state, const char *why)
{
	progress_end(&log->progress);
	if (++log->skipped <= MAX_WARNINGS)
		notice("warning: %s, line %" PRIu64 ": skipped a %s dump: %s", log->input->name,
		       log->line_number, state, why);
}

static int skip_long(struct log *log)
{
	progress_end(&log->progress);
	if (++log->too_long <= MAX_WARNINGS)
		notice("warning: %s, line %" PRIu64
		       ": skipped a line that is too long; the limit is %u MiB, or %u MiB once parsed, and for a dump as memlens wrote it, what this machine's memory holds",
		       log->input->name, log->line_number, MAX_LINE_BYTES >> 20,
		       MAX_PARSED_BYTES >> 20);
	return 0;
}

static int read_failed(const struct log *log, int code, struct error *err)
{
	if (code == -ENOMEM)
		return fail_memory(err);
	return fail(err, code, "cannot read %s: %s", log->input->name, strerror(-code));
}

static int next_line(struct log *log, struct error *err)
{
	do {
		log->line = line_queue_next(log->queue);
		log->line_number = log->line->number;
	} while (log->line->result == -E2BIG && !skip_long(log));
	if (log->line->result == -EFBIG) {
		notice("warning: %s, line %" PRIu64 " seems to have no end; read no further",
		       log->input->name, log->line_number);
		return 0;
	}
	if (log->line->result <= 0)
		return log->line->result ? read_failed(log, log->line->result, err) : 0;
	log->left = (struct text_line){ log->line->text.bytes, log->line->text.size };
	if (log->progress.due_ns)
		progress_update(&log->progress, lseek(log->input->fd, 0, SEEK_CUR));
	log->has_text |= log->left.size > 0;
	if (!log->guess && !log->dumps && log->line_number < GUESSED_LINES)
		log->guess = foreign_guess(log->left);
	log->joined = log->joined ?: foreign_start(log->left);
	return 1;
}

static void move_to(struct text_line *line, const char *at)
{
	*line = at ? (struct text_line){ at, line->text + line->size - at } :
		     (struct text_line){ "" };
}

/* Either end of a dump may be missing; a restarted writer goes on right behind the tear. */
static bool is_torn_dump(struct text_line text)
{
	return line_find(text, "\"keys\":") || line_find(text, "\"measured\":") ||
	       line_starts(text, OUR_START) || line_starts(text, DUMP_START ": 1, \"time\"") ||
	       (text.size > 1 && text.size < strlen(OUR_START) &&
		!memcmp(text.text, OUR_START, text.size));
}

/* Moves on to the next dump in the line, if any. Returns what lay before it. */
static struct text_line pass_over(struct log *log)
{
	struct text_line passed = log->left;

	move_to(&log->left, log->left.text + 1);
	move_to(&log->left, line_find(log->left, DUMP_START));
	passed.size -= log->left.size;
	return passed;
}

/* Parses the next object of the line into .json, which stays NULL if there is none. */
static int parse_object(struct log *log)
{
	const char *start = log->unmarked ? NULL : line_find(log->left, DUMP_START);
	struct text_line before = { log->left.text, start ? start - log->left.text : 0 };
	const struct parsed_object *object = &log->line->object;

	log->unmarked = !start;
	if (is_torn_dump(before))
		skip(log, "torn", "it stops short, and the next follows on the same line");
	move_to(&log->left, start ?: memchr(log->left.text, '{', log->left.size));
	if (!log->left.size)
		return 0;
	if (starts_outside(log->input, log->left)) {
		log->outside++;
		pass_over(log);
		return 0;
	}
	line_parse(log->line, log->left.text);
	if (object->result == -E2BIG) {
		pass_over(log);
		return skip_long(log);
	}
	if (!object->result) {
		log->json = object->tree.nodes;
		move_to(&log->left, log->left.text + object->tree.parsed);
	}
	if (object->result != -EINVAL)
		return object->result;
	if (is_torn_dump(pass_over(log)))
		skip(log, "torn", object->tree.flaw);
	if (++log->failures >= MAX_FAILURES_PER_LINE)
		log->left.size = 0;
	return 0;
}

static int too_new(const struct log *log, double version, int code, struct error *err)
{
	return fail(
		err, code,
		"%s has format version %g, which is newer than this memlens reads (version %d); upgrade memlens",
		log->input->name, version, LOG_VERSION);
}

static bool has(const struct log *log, const char *member)
{
	return node_get(log->json, member);
}

/* Without --all, journalctl gives null for a long message. Its other JSON layouts are not opened.
 */
static bool is_unread_journal_entry(const struct log *log)
{
	const struct json_node *message = node_get(log->json, "MESSAGE");

	return has(log, "__CURSOR") &&
	       (node_is(message, NODE_NULL) ||
		!strncmp(node_string(message), OUR_START, strlen(OUR_START)));
}

/* Returns 1 if .json is a dump to use, 0 if not, or -errno. */
static int judge_object(struct log *log, struct logged_dump *dump, struct error *err)
{
	double version = node_number(node_get(log->json, LOG_FORMAT));
	const char *flaw;

	if (has(log, "before") && has(log, "moved")) {
		log->guess = "the output of `memlens diff`; read the two files that it compared";
		return 0;
	}
	if (is_unread_journal_entry(log))
		log->guess = log->joined =
			"a journal that is cut or in another layout; use journalctl -o json --all";
	/* Other programs log a LOG_FORMAT too. */
	if (!has(log, LOG_FORMAT) ||
	    !(has(log, LOG_MEASURED) || (has(log, LOG_ROWS) && has(log, LOG_EVENT)))) {
		log->newer_version = MAX(log->newer_version, version);
		if (has(log, LOG_KEYS) && has(log, LOG_COST)) {
			skip(log, "torn", "its start is missing");
			move_to(&log->left, line_find(log->left, DUMP_START));
		}
		return 0;
	}
	if (version > LOG_VERSION)
		return too_new(log, version, -ENOTSUP, err);
	flaw = version == LOG_VERSION ? log->line->object.flaw : "its version is not the number 1";
	if (flaw) {
		skip(log, "damaged", flaw);
		return 0;
	}
	*dump = log->line->object.dump;
	if (!dump->end_ns && (log->input->since_ns || log->input->until_ns))
		return fail(err, -EINVAL,
			    "%s, line %" PRIu64
			    ": the dump has no time; leave out --since and --until",
			    log->input->name, log->line_number);
	if (ends_outside(log->input, dump->end_ns)) {
		log->outside++;
		return 0;
	}
	/* The first dump with unnamed code makes its reader fork a symbolizer. */
	if (!log->has_objects && (log->has_objects = has(log, LOG_OBJECTS)))
		line_queue_rest(log->queue);
	log->dumps++;
	return 1;
}

static int end_of_log(struct log *log, struct error *err)
{
	const char *name = log->input->name;

	progress_end(&log->progress);
	if (log->skipped > MAX_WARNINGS)
		notice("warning: %s: skipped %" PRIu64 " torn or damaged dumps in all", name,
		       log->skipped);
	if (log->too_long > MAX_WARNINGS)
		notice("warning: %s: skipped %" PRIu64 " long lines in all", name, log->too_long);
	if (line_queue_met_damage(log->queue))
		notice("warning: %s: a gzip member is torn or damaged; read what surrounds it",
		       name);
	if (log->joined && (log->dumps || log->outside || log->joined != log->guess))
		notice("warning: %s: skipped a part that is %s", name, log->joined);
	if (log->dumps || log->outside || log->skipped || log->too_long || !log->has_text)
		return 0;
	if (log->newer_version > LOG_VERSION)
		return too_new(log, log->newer_version, -ENOMSG, err);
	if (log->guess)
		return fail(err, -ENOMSG, "%s is %s", name, log->guess);
	return fail(
		err, -ENOMSG,
		"%s is neither a perf.data file nor a memlens log; make one with `perf record` or `memlens run --format json`",
		name);
}

int log_next(struct log *log, struct logged_dump *dump, struct error *err)
{
	int result = 0;

	while (!result) {
		log->json = NULL;
		if (!log->left.size) {
			log->failures = 0;
			log->unmarked = false;
			result = next_line(log, err);
			if (result <= 0)
				return result ?: end_of_log(log, err);
		}
		result = parse_object(log);
		if (result)
			return read_failed(log, result, err);
		result = log->json ? judge_object(log, dump, err) : 0;
	}
	return result;
}

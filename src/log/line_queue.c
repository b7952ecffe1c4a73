// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/line_queue.h"

#include <stdlib.h>

#include "log/unwrap.h"
#include "util/json_parse.h"
#include "util/parse.h"

#define DATED_START OUR_START "\""
/* A shorter line is parsed in less time than another thread takes to wake. */
#define MIN_TASK_BYTES 4096

struct line_queue {
	const struct input_file *input;
	struct workers *workers;
	struct line_reader *reader;
	struct unwrapper unwrapper;
	uint64_t lines;
	bool ended, handed_out;	    /* the latter: the first of .ring */
	size_t depth, first, count; /* of .ring */
	size_t bytes;		    /* of their texts */
	struct queued_line ring[];
};

int line_queue_new(const struct input_file *input, struct line_queue **out)
{
	struct line_queue *queue = NULL;
	struct workers *workers = NULL;

	if (!workers_new(&workers))
		queue = calloc(1, sizeof(*queue) + workers_depth(workers) * sizeof(*queue->ring));
	if (!queue || line_reader_new(input, workers, &queue->reader)) {
		workers_free(workers);
		free(queue);
		return -ENOMEM;
	}
	queue->input = input;
	queue->workers = workers;
	queue->depth = workers_depth(workers);
	*out = queue;
	return 0;
}

static void release_line(struct queued_line *line)
{
	buffer_release(&line->text);
	json_tree_release(&line->object.tree);
	batch_release(&line->object.rows.batch);
}

void line_queue_free(struct line_queue *queue)
{
	if (!queue)
		return;
	for (size_t i = 0; i < queue->depth; i++) {
		workers_await(queue->workers, &queue->ring[i].task);
		release_line(&queue->ring[i]);
	}
	unwrapper_release(&queue->unwrapper);
	line_reader_free(queue->reader);
	workers_free(queue->workers);
	free(queue);
}

void line_queue_rest(struct line_queue *queue)
{
	workers_rest(queue->workers);
}

bool line_queue_met_damage(const struct line_queue *queue)
{
	return line_reader_met_damage(queue->reader);
}

bool ends_outside(const struct input_file *input, uint64_t end_ns)
{
	return (input->since_ns && end_ns <= input->since_ns) ||
	       (input->until_ns && end_ns > input->until_ns);
}

bool starts_outside(const struct input_file *input, struct text_line text)
{
	size_t start = strlen(DATED_START);
	char time[40] = "";
	uint64_t end_ns;

	if (text.size < start + sizeof(time) || !line_starts(text, DATED_START))
		return false;
	memcpy(time, text.text + start, sizeof(time) - 1);
	*strchrnul(time, '"') = '\0';
	return !timestamp_parse(time, &end_ns) && ends_outside(input, end_ns);
}

static struct text_line text_from(const struct queued_line *line, const char *start)
{
	return (struct text_line){ start, line->text.bytes + line->text.size - start };
}

static void parse_line(struct task *task)
{
	struct queued_line *line = (struct queued_line *)task;
	struct parsed_object *object = &line->object;
	struct text_line text = text_from(line, object->start);
	size_t limit = MAX_PARSED_BYTES;

	if (line_starts(text, OUR_START))
		limit = MAX(limit, 2 * line_limit(text));
	object->result = json_tree_parse(&object->tree, text.text, text.size, limit);
	if (object->result)
		return;
	object->flaw = logged_dump_check(object->tree.nodes, &object->dump);
	if (!object->flaw)
		logged_dump_prepare(&object->dump, &object->rows);
}

void line_parse(struct queued_line *line, const char *start)
{
	if (line->object.start == start)
		return;
	line->object.start = start;
	parse_line(&line->task);
}

static int read_line(struct line_queue *queue, struct text_line *text)
{
	int result;

	do {
		result = line_reader_next(queue->reader, text);
		if (!result)
			return unwrap_rest(&queue->unwrapper, text);
		queue->lines += result != -EFBIG;
		if (result > 0)
			result = unwrap(&queue->unwrapper, text);
	} while (!result);
	return result;
}

static int copy_line(struct queued_line *line, struct text_line text)
{
	char *to = buffer_reserve(&line->text, text.size + JSON_PADDING);

	if (!to)
		return -ENOMEM;
	memset(mempcpy(to, text.text, text.size), 0, JSON_PADDING);
	line->text.size = text.size;
	return 1;
}

static void queue_line(struct line_queue *queue)
{
	struct queued_line *line = &queue->ring[(queue->first + queue->count++) % queue->depth];
	struct text_line text;
	const char *dump;

	line->result = read_line(queue, &text);
	if (line->result > 0)
		line->result = copy_line(line, text);
	line->number = queue->lines;
	line->object.start = NULL;
	queue->bytes += line->text.size;
	queue->ended = line->result <= 0 && line->result != -E2BIG;
	if (line->text.size < MIN_TASK_BYTES)
		return;
	dump = line_find(text_from(line, line->text.bytes), DUMP_START);
	if (!dump || starts_outside(queue->input, text_from(line, dump)))
		return;
	line->object.start = dump;
	line->task.run = parse_line;
	workers_submit(queue->workers, &line->task);
}

struct queued_line *line_queue_next(struct line_queue *queue)
{
	struct queued_line *line = &queue->ring[queue->first];

	if (queue->handed_out) {
		queue->bytes -= line->text.size;
		if (line->text.capacity > MAX_BYTES_IDLE)
			release_line(line);
		buffer_clear(&line->text);
		queue->first = (queue->first + 1) % queue->depth;
		queue->count--;
	}
	while (!queue->count ||
	       (!queue->ended && queue->count < queue->depth && queue->bytes < MAX_BYTES_AHEAD))
		queue_line(queue);
	line = &queue->ring[queue->first];
	workers_await(queue->workers, &line->task);
	queue->handed_out = true;
	return line;
}

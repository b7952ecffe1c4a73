// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/objects.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/layout.h"
#include "util/clock.h"

/* An answer that holds for a range is kept once for each block in which it was needed. */
#define BLOCK_SHIFT 10

struct cached_answer {
	struct question question;
	uint64_t used;
	struct answer answer;
};

static const struct topic_desc {
	bool is_text, has_range;
	size_t size; /* that its data must have */
	bool has_lines;
} topic_descs[TOPIC_COUNT] = {
	[TOPIC_IDENTITY] = { false, false, 0 },
	[TOPIC_NAME] = { true, true },
	[TOPIC_MODULE] = { true, true },
	[TOPIC_VARIABLE] = { true, true },
	[TOPIC_SRCLINE] = { true },
	[TOPIC_APP_LINE] = { true },
	[TOPIC_INLINED] = { true, true, .has_lines = true },
	[TOPIC_INLINED_IF_SPARE] = { true, true, .has_lines = true },
	[TOPIC_MEMBER] = { true },
	[TOPIC_DATA_TYPE] = { true },
	[TOPIC_DATA_FIELD] = { true },
	[TOPIC_LAYOUT] = { .size = sizeof(struct layout_member) },
	[TOPIC_BLAME] = { .size = sizeof(struct blame) },
	[TOPIC_RECIPE] = { .size = sizeof(struct recipe) },
	[TOPIC_PROBE] = { .size = sizeof(struct probe) },
	[TOPIC_INSTRUCTION] = { .size = sizeof(struct instruction) },
};

static const struct answer no_answer = { .status = -ENOMEM };
static const struct answer resting = { .status = -EBUSY, .flags = ANSWER_STARVED };

struct object *objects_add(struct objects *objects, const struct text *name)
{
	int64_t number = ++objects->last_number;
	const struct text *copy = text_dup(name);
	struct object *object = copy ? hashset_get(&objects->by_number, hash_number(number), NULL,
						   NULL, sizeof(*object)) :
				       NULL;

	if (object)
		*object = (struct object){ number, copy };
	else
		text_free(copy);
	return object;
}

struct object *objects_find(struct objects *objects, int64_t number)
{
	if (!objects->last_found || objects->last_found->number != number)
		objects->last_found =
			hashset_find(&objects->by_number, hash_number(number), NULL, NULL);
	return objects->last_found;
}

struct object *objects_with_content(struct objects *objects, uint64_t content)
{
	return hashset_find(&objects->by_content, content, NULL, NULL);
}

/* Without memory it is only not shared. */
void objects_set_content(struct objects *objects, struct object *object, uint64_t content)
{
	object->content = content;
	hashset_add(&objects->by_content, content, object);
}

static uint64_t hash_question(const struct question *question, bool by_block)
{
	return hash_number((question->address >> (by_block ? BLOCK_SHIFT : 0)) +
			   ((uint64_t)(2 * question->topic + by_block) << 56));
}

static bool is_answer_to(const void *item, const void *key)
{
	const struct cached_answer *cached = item;
	const struct question *question = key;

	if (cached->question.topic != question->topic ||
	    cached->question.detail != question->detail)
		return false;
	if (cached->answer.flags & ANSWER_RANGE)
		return question->address >= cached->answer.start &&
		       question->address < cached->answer.end;
	return cached->question.address == question->address;
}

static struct cached_answer *find_answer(const struct object *object,
					 const struct question *question, bool by_block)
{
	if (by_block && !topic_descs[question->topic].has_range)
		return NULL;
	return hashset_find(&object->answers, hash_question(question, by_block), is_answer_to,
			    question);
}

void object_forget_one(struct object *object, struct question question)
{
	struct cached_answer *cached = find_answer(object, &question, false);

	hashset_remove(&object->answers, hash_question(&question, false), cached);
	free(cached);
}

/* Leaves out empty lines, and those that do not fit. */
static const char *escape_lines(const char *raw, char text[PATH_MAX])
{
	char copy[PATH_MAX], *rest = copy, *end = text;

	snprintf(copy, sizeof(copy), "%s", raw);
	*text = '\0';
	for (char *line;
	     (line = strtok_r(rest, "\n", &rest)) && end + strlen(line) + 2 < text + PATH_MAX;) {
		end = stpcpy(end, end > text ? "\n" : "");
		end += strlen(
			text_chars(text_escape(line, TEXT_MESSAGE, end, text + PATH_MAX - end)));
	}
	return text;
}

/* A symbolizer that a file has taken over may say anything, so text is escaped here once more. */
static struct cached_answer *keep(struct objects *objects, struct object *object,
				  const struct question *question, const struct answer *given,
				  const char *data)
{
	struct answer answer = *given;
	const struct topic_desc *desc = &topic_descs[question->topic];
	struct cached_answer *cached;
	char text[PATH_MAX];
	bool by_block;

	if (!answer.status && (desc->is_text || question->topic == TOPIC_SOURCE) &&
	    (!answer.size || data[answer.size - 1]))
		answer.status = -EPROTO;
	if (!answer.status && answer.size < desc->size)
		answer.status = -EPROTO;
	if (!answer.status && desc->is_text) {
		data = desc->has_lines ?
			       escape_lines(data, text) :
			       text_chars(text_escape(data, TEXT_MESSAGE, text, sizeof(text)));
		answer.flags &= ~ANSWER_NAMELESS;
		if (question->topic == TOPIC_NAME && !*data) {
			answer.flags |= ANSWER_NAMELESS;
			snprintf(text, sizeof(text), "%s+0x%lx", text_chars(object->name),
				 answer.start);
		}
		answer.size = strlen(data) + 1;
	}
	by_block = desc->has_range && (answer.flags & ANSWER_RANGE) &&
		   question->address >= answer.start && question->address < answer.end;
	answer.flags &= by_block ? ~0 : ~ANSWER_RANGE;
	cached = find_answer(object, question, by_block);
	if (cached)
		return cached;
	cached = hashset_adopt(&object->answers, hash_question(question, by_block),
			       malloc(sizeof(*cached) + answer.size), free);
	if (!cached)
		return NULL;
	*cached = (struct cached_answer){ *question, objects->second, answer };
	memcpy(cached->answer.data, data, answer.size);
	return cached;
}

static struct cached_answer *ask_locally(struct objects *objects, struct object *object,
					 const struct question *question)
{
	const struct answer *answer;

	buffer_clear(&objects->scratch);
	if (dso_answer(object->local, question, &objects->scratch))
		return NULL;
	answer = (const void *)objects->scratch.bytes;
	return keep(objects, object, question, answer, answer->data);
}

/* The place that is kept for the answer shows that the question need not be asked twice. */
static struct cached_answer *queue(struct objects *objects, struct object *object,
				   const struct question *question)
{
	struct cached_answer *cached =
		buffer_reserve(&object->questions, sizeof(*question)) ?
			keep(objects, object, question, &(struct answer){ .status = NOT_YET }, "") :
			NULL;

	if (!cached)
		return NULL;
	buffer_add(&object->questions, question, sizeof(*question));
	if (!object->listed) {
		*(objects->asking ? &objects->last_asking->next : &objects->asking) = object;
		objects->last_asking = object;
		object->listed = true;
	}
	return cached;
}

const struct answer *objects_ask(struct objects *objects, struct object *object,
				 struct question question)
{
	struct cached_answer *cached =
		find_answer(object, &question, true) ?: find_answer(object, &question, false);

	if (!cached && object->rests_until && now_ns() < object->rests_until)
		return &resting;
	cached = cached ?: (object->local ? ask_locally : queue)(objects, object, &question);
	if (!cached)
		return &no_answer;
	cached->used = objects->second;
	return &cached->answer;
}

void objects_unlist(struct objects *objects, struct object *previous)
{
	struct object **link = previous ? &previous->next : &objects->asking, *object = *link;

	*link = object->next;
	if (objects->last_asking == object)
		objects->last_asking = previous;
	object->next = NULL;
	object->listed = false;
}

bool objects_answer(struct objects *objects, struct object *object, size_t count, const char *bytes,
		    size_t size)
{
	struct question *questions = (void *)object->questions.bytes;
	size_t done = 0;

	for (struct answer answer; done < MIN(count, object->sent) && size >= sizeof(answer);
	     done++) {
		memcpy(&answer, bytes, sizeof(answer));
		if (answer.size > size - sizeof(answer) || answer.status == NOT_YET)
			break;
		object_forget_one(object, questions[done]);
		keep(objects, object, &questions[done], &answer, bytes + sizeof(answer));
		bytes += sizeof(answer) + answer.size;
		size -= sizeof(answer) + answer.size;
	}
	object->questions.size -= done * sizeof(*questions);
	memmove(questions, questions + done, object->questions.size);
	object->sent = 0;
	return done == count;
}

void object_cancel(struct object *object)
{
	const struct question *questions = (const void *)object->questions.bytes;

	for (size_t i = object->sent; i < object->questions.size / sizeof(*questions); i++)
		object_forget_one(object, questions[i]);
	object->questions.size = object->sent * sizeof(*questions);
}

/* One that was short of memory may be better next time. */
static bool keep_answer(void *item, void *ctx)
{
	const struct cached_answer *cached = item;

	if (cached->answer.status == NOT_YET ||
	    (cached->used >= *(const uint64_t *)ctx && !(cached->answer.flags & ANSWER_STARVED) &&
	     cached->answer.status != -ENOMEM))
		return true;
	free(item);
	return false;
}

void object_forget(struct object *object)
{
	hashset_filter(&object->answers, keep_answer, &(uint64_t){ UINT64_MAX });
	if (object->local)
		dso_forget(object->local);
}

static void free_object(void *item)
{
	struct object *object = item;

	object_forget(object);
	hashset_clear(&object->answers, free);
	buffer_release(&object->questions);
	text_free(object->name);
	free(object->local);
	free(object);
}

struct object_sweep {
	struct objects *objects;
	uint64_t oldest;
	bool (*release)(void *ctx, const struct object *object);
	void *ctx;
};

static bool keep_object(void *item, void *ctx)
{
	struct object_sweep *sweep = ctx;
	struct object *object = item;

	if (object->kept || object->listed || object->state == OBJECT_OPENING ||
	    !sweep->release(sweep->ctx, object)) {
		object->kept = false;
		hashset_filter(&object->answers, keep_answer, &sweep->oldest);
		return true;
	}
	hashset_remove(&sweep->objects->by_content, object->content, object);
	free_object(object);
	return false;
}

void objects_sweep(struct objects *objects, unsigned int seconds,
		   bool (*release)(void *ctx, const struct object *object), void *ctx)
{
	struct object_sweep sweep = { objects, 0, release, ctx };

	objects->second = now_ns() / NS_PER_SECOND;
	sweep.oldest = objects->second + 1 - MIN(seconds, objects->second);
	objects->last_found = NULL;
	hashset_filter(&objects->by_number, keep_object, &sweep);
}

void objects_clear(struct objects *objects)
{
	hashset_clear(&objects->by_content, NULL);
	hashset_clear(&objects->by_number, free_object);
	buffer_release(&objects->scratch);
}

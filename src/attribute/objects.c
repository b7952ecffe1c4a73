// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/objects.h"

#include <stdlib.h>
#include <string.h>

#include "util/clock.h"

static const struct answer not_yet = { .status = NOT_YET };
static const struct answer no_answer = { .status = -ENOMEM };
static const struct answer resting = { .status = -EBUSY, .flags = ANSWER_STARVED };

struct object *objects_add(struct objects *objects, const struct text *name)
{
	int64_t number = ++objects->last_number;
	const struct text *copy = text_dup(name);
	struct object *object = copy ? hashset_get(&objects->by_number, hash_number(number), NULL,
						   NULL, sizeof(*object)) :
				       NULL;

	objects->second = objects->second ?: now_ns() / NS_PER_SECOND;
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

static uint64_t hash_awaited(const struct question *question)
{
	return hash_number(hash_number(question->address) +
			   ((uint64_t)question->topic << 32 | question->detail));
}

static void stop_awaiting(struct object *object, const struct question *question)
{
	hashset_remove(&object->awaited, hash_awaited(question), &object->awaited);
}

static const struct answer *ask_locally(struct objects *objects, struct object *object,
					const struct question *question)
{
	const struct answer *answer;

	buffer_clear(&objects->scratch);
	if (dso_answer(object->local, question, &objects->scratch))
		return &no_answer;
	answer = (const void *)objects->scratch.bytes;
	return answers_add(&object->answers, question, answer, answer->data, object->name, objects->second) ?:
		       &no_answer;
}

static const struct answer *queue(struct objects *objects, struct object *object,
				  const struct question *question)
{
	uint64_t hash = hash_awaited(question);

	if (hashset_find(&object->awaited, hash, NULL, NULL))
		return &not_yet;
	if (object->rests_until && now_ns() < object->rests_until)
		return &resting;
	if (!buffer_reserve(&object->questions, sizeof(*question)) ||
	    hashset_add(&object->awaited, hash, &object->awaited))
		return &no_answer;
	buffer_add(&object->questions, question, sizeof(*question));
	if (!object->listed) {
		*(objects->asking ? &objects->last_asking->next : &objects->asking) = object;
		objects->last_asking = object;
		object->listed = true;
	}
	return &not_yet;
}

const struct answer *objects_ask(struct objects *objects, struct object *object,
				 struct question question)
{
	return answers_find(&object->answers, &question, objects->second) ?:
		       (object->local ? ask_locally : queue)(objects, object, &question);
}

void objects_unlist(struct objects *objects, struct object *previous)
{
	struct object **link = previous ? &previous->next : &objects->asking, *object = *link;

	*link = object->next;
	if (objects->last_asking == object)
		objects->last_asking = previous;
	object->next = NULL;
	object->listed = false;
	buffer_release(&object->questions);
	hashset_clear(&object->awaited, NULL);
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
		stop_awaiting(object, &questions[done]);
		answers_add(&object->answers, &questions[done], &answer, bytes + sizeof(answer),
			    object->name, objects->second);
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
		stop_awaiting(object, &questions[i]);
	object->questions.size = object->sent * sizeof(*questions);
}

void object_forget(struct object *object)
{
	answers_clear(&object->answers);
	if (object->local)
		dso_forget(object->local);
}

static void free_object(void *item)
{
	struct object *object = item;

	object_forget(object);
	hashset_clear(&object->awaited, NULL);
	buffer_release(&object->questions);
	text_free(object->name);
	free(object->local);
	free(object);
}

struct object_sweep {
	struct objects *objects;
	unsigned int seconds;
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
		answers_sweep(&object->answers, sweep->objects->second, sweep->seconds);
		return true;
	}
	hashset_remove(&sweep->objects->by_content, object->content, object);
	free_object(object);
	return false;
}

void objects_sweep(struct objects *objects, unsigned int seconds,
		   bool (*release)(void *ctx, const struct object *object), void *ctx)
{
	struct object_sweep sweep = { objects, seconds, release, ctx };

	objects->second = now_ns() / NS_PER_SECOND;
	objects->last_found = NULL;
	hashset_filter(&objects->by_number, keep_object, &sweep);
}

void objects_clear(struct objects *objects)
{
	hashset_clear(&objects->by_content, NULL);
	hashset_clear(&objects->by_number, free_object);
	buffer_release(&objects->scratch);
}

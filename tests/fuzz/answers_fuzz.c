// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a symbolizer might reply once a file has taken it over. The first bytes pick the topics. */
#include <assert.h>
#include <string.h>

#include "attribute/objects.h"
#include "input.h"
#include "model/layout.h"
#include "unwind_step.h"

#define QUESTIONS 4

static const size_t least_sizes[TOPIC_COUNT] = {
	[TOPIC_BLAME] = sizeof(struct blame),
	[TOPIC_RECIPE] = sizeof(struct recipe),
	[TOPIC_PROBE] = sizeof(struct probe),
	[TOPIC_INSTRUCTION] = sizeof(struct instruction),
	[TOPIC_LAYOUT] = sizeof(struct layout_member),
};

static const unsigned int name_topics =
	BIT(TOPIC_NAME) | BIT(TOPIC_MODULE) | BIT(TOPIC_SRCLINE) | BIT(TOPIC_APP_LINE) |
	BIT(TOPIC_VARIABLE) | BIT(TOPIC_MEMBER) | BIT(TOPIC_DATA_TYPE) | BIT(TOPIC_DATA_FIELD);
static const unsigned int list_topics = BIT(TOPIC_INLINED) | BIT(TOPIC_INLINED_IF_SPARE);

UNWIND_INLINE __u64 unwind_read(const void *stack, __u64 address)
{
	return address ^ UNWIND_WORD;
}

/* Unwinders take the rows as they come. */
static void unwind(const struct answer *answer)
{
	const struct unwind_row *rows = (const void *)answer->data;
	struct unwind_frame frame = { .ip = answer->start, .sp = answer->end };

	for (size_t i = 0; i < answer->size / sizeof(*rows); i++) {
		unwind_frame_address(&frame, rows[i], !i);
		unwind_step(&frame, rows[i], NULL, answer->number);
	}
}

static void check(const struct answer *answer, struct question question)
{
	if (answer->status)
		return;
	assert(answer->size >= least_sizes[question.topic]);
	if (BIT(question.topic) & (name_topics | list_topics | BIT(TOPIC_SOURCE)))
		assert(strlen(answer->data) < answer->size);
	if (BIT(question.topic) & (name_topics | list_topics))
		assert(!strpbrk(answer->data, "\r\x1b\xff"));
	if (BIT(question.topic) & name_topics)
		assert(!strchr(answer->data, '\n'));
	if (question.topic == TOPIC_UNWIND)
		unwind(answer);
	if (answer->flags & ANSWER_RANGE)
		assert(question.address >= answer->start && question.address < answer->end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct question questions[QUESTIONS];
	struct objects objects = { 0 };
	struct object *object = size > QUESTIONS ? objects_add(&objects, TEXT("app")) : NULL;

	if (!object)
		return 0;
	for (size_t i = 0; i < QUESTIONS; i++) {
		questions[i] = (struct question){ data[i] / 32, data[i] % 32 % TOPIC_COUNT };
		objects_ask(&objects, object, questions[i]);
	}
	object->sent = object->questions.size / sizeof(*questions);
	objects_answer(&objects, object, data[QUESTIONS], (const char *)data + QUESTIONS + 1,
		       size - QUESTIONS - 1);
	for (size_t i = 0; i < QUESTIONS; i++)
		check(objects_ask(&objects, object, questions[i]), questions[i]);
	objects_clear(&objects);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/answers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/layout.h"
#include "probe.h"

/* An answer that holds for a range is kept once for each block in which it was needed. */
#define BLOCK_SHIFT 10
/* Names and blames take little room and are needed again and again, so they last longer. */
#define LASTING_FACTOR 6

struct cached_answer {
	struct question question;
	uint32_t used;
	struct answer answer;
};

/* Nearly every sample of a large program needs a new one, so they are not allocated one by one. */
union packed_blame {
	struct {
		uint64_t is_set : 1, rule : 3, back : 4, op : 8, locked : 8, size : 8, used : 32;
	};
	void *item;
};

struct answer_sweep {
	uint32_t second, seconds;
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

static uint64_t hash_question(const struct question *question, bool by_block)
{
	/* The only range of inline frames is a whole file without them. */
	uint64_t block =
		topic_descs[question->topic].has_lines ? 0 : question->address >> BLOCK_SHIFT;

	return hash_number((by_block ? block : question->address) +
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

static struct cached_answer *find_answer(const struct answers *answers,
					 const struct question *question, bool by_block)
{
	if (by_block && !topic_descs[question->topic].has_range)
		return NULL;
	return hashset_find(&answers->set, hash_question(question, by_block), is_answer_to,
			    question);
}

static bool has_rule(const void *item, const void *key)
{
	const struct question *question = key;

	return (union packed_blame){ .item = (void *)item }.rule == question->detail;
}

static struct hashset_slot *find_blame(const struct answers *answers,
				       const struct question *question)
{
	if (question->topic != TOPIC_BLAME)
		return NULL;
	return hashset_find_slot(&answers->blames, hash_number(question->address), has_rule,
				 question);
}

static const struct answer *unpack(struct answers *answers, union packed_blame packed,
				   uint64_t address)
{
	struct blame blame = { address - packed.back, packed.op, packed.locked, packed.size };
	struct answer *answer = (void *)answers->unpacked;

	*answer = (struct answer){ .size = sizeof(blame) };
	memcpy(answer->data, &blame, sizeof(blame));
	return answer;
}

const struct answer *answers_find(struct answers *answers, const struct question *question,
				  uint32_t second)
{
	struct hashset_slot *slot = find_blame(answers, question);
	struct cached_answer *cached = answers->latest[question->topic];

	if (slot) {
		union packed_blame packed = { .item = slot->item };

		packed.used = second;
		slot->item = packed.item;
		return unpack(answers, packed, question->address);
	}
	if (!cached || !is_answer_to(cached, question))
		cached = find_answer(answers, question, true) ?:
								find_answer(answers, question, false);
	if (!cached)
		return NULL;
	answers->latest[question->topic] = cached;
	/* The files may come later, so that answer ages even while it is used. */
	if (cached->answer.status != NO_SPLIT_DWARF)
		cached->used = second;
	return &cached->answer;
}

static const struct answer *add_blame(struct answers *answers, const struct question *question,
				      const char *data, uint32_t second)
{
	union packed_blame packed;
	struct blame blame;

	memcpy(&blame, data, sizeof(blame));
	packed = (union packed_blame){ { true, question->detail,
					 MIN(question->address - blame.address, MAX_STEP_BACK),
					 blame.op, blame.locked, blame.size, second } };
	if (hashset_add(&answers->blames, hash_number(question->address), packed.item))
		return NULL;
	return unpack(answers, packed, question->address);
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
static const char *escape(enum topic topic, struct answer *answer, const char *data,
			  const struct text *object, char text[PATH_MAX])
{
	data = topic_descs[topic].has_lines ?
		       escape_lines(data, text) :
		       text_chars(text_escape(data, TEXT_MESSAGE, text, PATH_MAX));
	answer->flags &= ~ANSWER_NAMELESS;
	if (topic == TOPIC_NAME && !*data) {
		answer->flags |= ANSWER_NAMELESS;
		snprintf(text, PATH_MAX, "%s+0x%lx", text_chars(object), answer->start);
	}
	answer->size = strlen(data) + 1;
	return data;
}

static bool is_starved(const struct answer *answer)
{
	return answer->flags & ANSWER_STARVED || answer->status == -ENOMEM;
}

const struct answer *answers_add(struct answers *answers, const struct question *question,
				 const struct answer *given, const char *data,
				 const struct text *object, uint32_t second)
{
	const struct topic_desc *desc = &topic_descs[question->topic];
	struct answer answer = *given;
	bool by_block = desc->has_range && (answer.flags & ANSWER_RANGE) &&
			question->address >= answer.start && question->address < answer.end;
	struct cached_answer *cached = by_block ? find_answer(answers, question, true) : NULL;
	char text[PATH_MAX];

	if (cached)
		return &cached->answer;
	if (!answer.status && (desc->is_text || question->topic == TOPIC_SOURCE) &&
	    (!answer.size || data[answer.size - 1]))
		answer.status = -EPROTO;
	if (!answer.status && answer.size < desc->size)
		answer.status = -EPROTO;
	if (!answer.status && question->topic == TOPIC_BLAME && !is_starved(&answer))
		return add_blame(answers, question, data, second);
	if (!answer.status && desc->is_text)
		data = escape(question->topic, &answer, data, object, text);
	answer.flags &= by_block ? ~0 : ~ANSWER_RANGE;
	answers->has_starved |= is_starved(&answer);
	cached = hashset_adopt(&answers->set, hash_question(question, by_block),
			       malloc(sizeof(*cached) + answer.size), free);
	if (!cached)
		return NULL;
	*cached = (struct cached_answer){ *question, second, answer };
	memcpy(cached->answer.data, data, answer.size);
	return &cached->answer;
}

void answers_remove(struct answers *answers, const struct question *question)
{
	const struct hashset_slot *slot = find_blame(answers, question);
	struct cached_answer *cached = find_answer(answers, question, false);

	if (slot)
		hashset_remove(&answers->blames, slot->hash, slot->item);
	hashset_remove(&answers->set, hash_question(question, false), cached);
	answers->latest[question->topic] = NULL;
	free(cached);
}

/* One that was short of memory may be better next time. */
static bool keep_answer(void *item, void *ctx)
{
	const struct cached_answer *cached = item;
	const struct answer_sweep *sweep = ctx;
	unsigned int factor = cached->answer.flags & ANSWER_RANGE ? LASTING_FACTOR : 1;

	if (sweep->second - cached->used < sweep->seconds * factor && !is_starved(&cached->answer))
		return true;
	free(item);
	return false;
}

static bool keep_blame(void *item, void *ctx)
{
	const struct answer_sweep *sweep = ctx;

	return sweep->second - (uint32_t)(union packed_blame){ .item = item }.used <
	       sweep->seconds * LASTING_FACTOR;
}

void answers_sweep(struct answers *answers, uint32_t second, unsigned int seconds)
{
	struct answer_sweep sweep = { second, seconds };

	/* Each answer costs a cache miss here, so this is not done at every drain. */
	if (!answers->has_starved && second - answers->swept < seconds)
		return;
	answers->swept = second;
	answers->has_starved = false;
	memset(answers->latest, 0, sizeof(answers->latest));
	hashset_filter(&answers->set, keep_answer, &sweep);
	hashset_filter(&answers->blames, keep_blame, &sweep);
}

void answers_clear(struct answers *answers)
{
	memset(answers->latest, 0, sizeof(answers->latest));
	hashset_clear(&answers->set, free);
	hashset_clear(&answers->blames, NULL);
}

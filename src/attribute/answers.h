/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the symbolizer has said about one object, checked and kept for a while. */
#pragma once

#include "arch/instruction.h"
#include "symbolize/protocol.h"
#include "util/hashset.h"
#include "util/text.h"

/* A flag of ours: the function has only bounds, and is called OBJECT+0xSTART. */
#define ANSWER_NAMELESS BIT(15)

/* From a sample's IP to the instruction that is blamed for it. */
#define MAX_STEP_BACK 15

/* All zero is empty. */
struct answers {
	struct hashset set;
	struct hashset blames; /* by address; each is packed into the place of its item */
	/* Samples come in order of address, so the next is likely to need the same answers. */
	struct cached_answer *latest[TOPIC_COUNT];
	uint32_t swept;
	bool has_starved;
	uint64_t unpacked[(sizeof(struct answer) + sizeof(struct blame)) / sizeof(uint64_t)];
};

/*
 * @second is the time by which answers age. An answer lasts until it is dropped, but one to
 * TOPIC_BLAME only until the next such.
 */
const struct answer *answers_find(struct answers *answers, const struct question *question,
				  uint32_t second);

/* @data is what follows @given, and @object is the object's name. NULL if there is no memory. */
const struct answer *answers_add(struct answers *answers, const struct question *question,
				 const struct answer *given, const char *data,
				 const struct text *object, uint32_t second);

/* Not for an answer that holds for a range. */
void answers_remove(struct answers *answers, const struct question *question);

/* Drops those that were short of memory, and those that were not used for @seconds or more. */
void answers_sweep(struct answers *answers, uint32_t second, unsigned int seconds);
void answers_clear(struct answers *answers);

/* For a topic whose answer is a name. NULL if there is none. */
static inline const struct text *answer_text(const struct answer *answer)
{
	return answer->status ? NULL : text_cast(answer->data);
}

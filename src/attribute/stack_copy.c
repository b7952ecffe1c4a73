// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/stack_copy.h"

#include <string.h>

#include "arch/unwind.h"
#include "attribute/locator.h"
#include "unwind_step.h"

struct stack_copy {
	uint64_t start, count;
	const uint64_t *words;
};

UNWIND_INLINE __u64 unwind_read(const void *stack, __u64 address)
{
	const struct stack_copy *copy = stack;
	uint64_t index = (address - copy->start) / UNWIND_WORD;

	return index < copy->count ? copy->words[index] : 0;
}

static struct unwind_row find_row(struct locator *locator, const struct sample *sample,
				  uint64_t address)
{
	const struct unwind_row *rows;
	const struct answer *answer;
	struct location location;
	size_t count;

	locator_find(locator, sample, address, false, &location);
	if (!location.object || location.object->pid)
		return (struct unwind_row){ .kind = locator->waiting ? UNWIND_UNSUPPORTED :
								       UNWIND_NO_RULE };
	address = location.address % UNWIND_PAGE_BYTES;
	location.address -= address;
	answer = locator_ask_at(locator, &location, TOPIC_UNWIND);
	rows = (const void *)answer->data;
	count = answer->status ? 0 : answer->size / sizeof(*rows);
	if (!count)
		return (struct unwind_row){ .kind = UNWIND_UNSUPPORTED };
	for (; count > 1; count -= count / 2)
		rows += rows[count / 2].start <= address ? count / 2 : 0;
	return *rows;
}

/* Each appends the user frames to @kernel frames, and returns the new depth. */
static unsigned int complete_chain(struct locator *locator, const struct sample *sample,
				   uint64_t *frames, unsigned int kernel)
{
	const uint64_t *words = sample->stack + sample->kernel_depth;
	const uint64_t *chain = words + UNWIND_LINK_WORDS, *end = words + sample->user_depth;
	struct unwind_row row = find_row(locator, sample, *chain);
	unsigned int depth = kernel;

	while (chain < end && depth < MAX_UNWOUND_DEPTH) {
		frames[depth++] = *chain++;
		if (depth == kernel + 1 && depth < MAX_UNWOUND_DEPTH && row.kind == UNWIND_OFFSET &&
		    row.slots[UNWIND_LINK] == SLOT_UNCHANGED)
			frames[depth++] = ((const struct unwind_link *)words)->address;
	}
	return depth;
}

static unsigned int unwind_copy(struct locator *locator, struct sample *sample, uint64_t *frames,
				unsigned int kernel)
{
	const uint64_t *words = sample->stack + sample->kernel_depth;
	const struct unwind_registers *registers = (const void *)words;
	struct unwind_frame frame = unwind_first_frame(registers);
	const struct stack_copy copy = { frame.sp, sample->user_depth - UNWIND_REGISTERS,
					 words + UNWIND_REGISTERS };
	enum unwind_result result = UNWIND_MORE;
	unsigned int depth = kernel;

	for (; result == UNWIND_MORE && depth < MAX_UNWOUND_DEPTH; depth++) {
		struct unwind_row row = find_row(locator, sample, frame.ip - frame.returns);
		unsigned int other = row.base - UNWIND_OTHER;
		bool innermost = depth == kernel;
		uint64_t base;

		frames[depth] = unwind_frame_address(&frame, row, innermost);
		/* An epilogue has restored what it popped, and the copy starts above that. */
		for (int i = 0; innermost && row.base == UNWIND_SP && i < UNWIND_SP; i++)
			if (row.kind == UNWIND_OFFSET && row.slots[i] < 0 &&
			    row.offset + row.slots[i] * UNWIND_WORD < 0)
				row.slots[i] = SLOT_UNCHANGED;
		base = innermost && other < UNWIND_DWARF_REGISTERS ? registers->values[other] : 0;
		result = frame.address_bits ? unwind_step_linked(&frame, row, &copy, base) :
					      unwind_step(&frame, row, &copy, base);
	}
	/* A precise event's registers are those of the later interrupt. */
	if (!kernel && !(sample->flags & SAMPLE_KERNEL))
		frames[0] = sample->ip;
	sample->flags |= result == UNWIND_WHOLE ? 0 : SAMPLE_INCOMPLETE;
	return depth;
}

void stack_copy_unwind(struct locator *locator, struct sample *sample,
		       uint64_t frames[MAX_UNWOUND_DEPTH])
{
	unsigned int kernel = MIN(sample->kernel_depth, MAX_UNWOUND_DEPTH), depth;

	memcpy(frames, sample->stack, kernel * sizeof(*frames));
	depth = sample->stack[sample->kernel_depth] == EM_NONE ?
			complete_chain(locator, sample, frames, kernel) :
			unwind_copy(locator, sample, frames, kernel);
	sample->stack = frames;
	sample->kernel_depth = kernel;
	sample->user_depth = depth - kernel;
	sample->flags &= ~SAMPLE_STACK_COPY;
}

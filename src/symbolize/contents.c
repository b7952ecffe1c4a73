// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/contents.h"

#include <stdlib.h>

static uint64_t gcd(uint64_t a, uint64_t b)
{
	return b ? gcd(b, a % b) : a;
}

static struct content moved(struct content content, int64_t offset, uint64_t stride)
{
	if (offset != (int32_t)offset || stride > INT32_MAX)
		return CONTENT_UNKNOWN;
	content.offset = (int32_t)offset;
	content.stride = stride;
	return content;
}

struct content content_constant(int64_t number)
{
	return moved(CONTENT_UNKNOWN, number, 0);
}

static bool is_constant(struct content content)
{
	return content.kind == CONTENT_NUMBER && !content.stride;
}

struct content content_add(struct content a, struct content b, int32_t scale)
{
	struct content sum = b.kind != CONTENT_NUMBER || is_constant(a) ? b : a;
	int64_t offset = a.offset + (int64_t)b.offset * scale;
	int64_t multiple = a.stride + (int64_t)b.stride * scale;

	/* A compiler multiplies an index by 3 as i + 2 * i, and by 7 as 8 * i - i. */
	if (b.origin && (a.origin == b.origin || is_constant(a)) && multiple > 0)
		return moved(b, offset, multiple);
	/* What is subtracted may be a pointer that we do not know, which would leave a length. */
	if ((b.kind != CONTENT_NUMBER && (a.kind != CONTENT_NUMBER || scale != 1)) ||
	    (scale < 0 && b.stride == 1))
		return CONTENT_UNKNOWN;
	if (!is_constant(b))
		sum.origin = 0;
	return moved(sum, offset, gcd(a.stride, (uint64_t)b.stride * llabs(scale)));
}

bool content_position(struct content content, struct type_position *position)
{
	struct place place = { content.offset, content.stride, content.kind >= CONTENT_INSIDE,
			       content.kind == CONTENT_INSIDE };

	return content.type && position_find(*content.type, place, position);
}

/* Steps through an array keep to one member. A choice between two members does not. */
static bool is_same_member(struct content a, struct content b, uint32_t stride)
{
	struct type_position left, right;
	uint64_t size = type_size(a.type);

	a.stride = b.stride = stride;
	return (size && stride % size == 0) ||
	       (content_position(a, &left) && content_position(b, &right) &&
		left.levels->offset == right.levels->offset);
}

struct content content_join(struct content a, struct content b)
{
	uint32_t stride = gcd(a.stride, b.stride);
	uint64_t joined = gcd(stride, llabs((int64_t)a.offset - b.offset));

	/* Nothing is ever read through a null pointer. */
	if (a.type && is_constant(b) && !b.offset)
		return a;
	if (b.type && is_constant(a) && !a.offset)
		return b;
	if (!a.type != !b.type || (a.type ? !type_equal(a.type, b.type) : a.kind != b.kind))
		return CONTENT_UNKNOWN;
	if (a.type && joined != stride && !is_same_member(a, b, joined))
		return CONTENT_UNKNOWN;
	if (a.kind == CONTENT_ADDRESS && (a.anchor != b.anchor || a.offset != b.offset))
		return CONTENT_UNKNOWN;
	a.anchor = a.anchor == b.anchor ? a.anchor : 0;
	a.kind = a.kind < b.kind ? a.kind : b.kind;
	if (a.origin != b.origin || a.offset != b.offset || a.stride != b.stride)
		a.origin = 0;
	if (a.kind == CONTENT_NUMBER && joined == 1 && !a.origin)
		return CONTENT_UNKNOWN;
	return moved(a, a.offset, joined);
}

static bool join_into(struct content *into, struct content from)
{
	struct content old = *into;

	*into = content_join(old, from);
	return into->type != old.type || into->offset != old.offset || into->stride != old.stride ||
	       into->origin != old.origin || into->kind != old.kind || into->anchor != old.anchor;
}

static bool says_nothing(struct content content)
{
	return content.kind == CONTENT_NUMBER && content.stride == 1 && !content.origin;
}

bool contents_join(struct contents *into, const struct contents *from, uint8_t stack_pointer)
{
	bool changed = false;

	/* The stack is equally deep on every path. If it seems not to be, a call did not return. */
	for (unsigned int reg = 0; reg < GENERAL_REGISTERS; reg++)
		if (reg != stack_pointer || from->regs[reg].kind != CONTENT_FRAME ||
		    from->regs[reg].stride)
			changed |= join_into(&into->regs[reg], from->regs[reg]);
	for (unsigned int i = into->slot_count; i--;) {
		struct frame_slot *slot = &into->slots[i];

		changed |= join_into(&slot->content, contents_load(from, slot->offset));
		if (says_nothing(slot->content))
			*slot = into->slots[--into->slot_count];
	}
	return changed;
}

struct content contents_load(const struct contents *contents, int32_t offset)
{
	for (unsigned int i = 0; i < contents->slot_count; i++)
		if (contents->slots[i].offset == offset)
			return contents->slots[i].content;
	return CONTENT_UNKNOWN;
}

void contents_store(struct contents *contents, int32_t offset, struct content content)
{
	unsigned int i = contents->slot_count;

	/* When all are taken, a pointer is worth more than a number. */
	if (i == MAX_SLOTS && content.kind != CONTENT_NUMBER)
		for (i = 0; i < MAX_SLOTS && contents->slots[i].content.kind != CONTENT_NUMBER;)
			i++;
	if (i == MAX_SLOTS || says_nothing(content))
		return;
	contents->slots[i] = (struct frame_slot){ content, offset };
	contents->slot_count += i == contents->slot_count;
}

void contents_forget(struct contents *contents, int64_t start, int64_t end)
{
	for (unsigned int i = contents->slot_count; i--;)
		if (contents->slots[i].offset >= start && contents->slots[i].offset < end)
			contents->slots[i] = contents->slots[--contents->slot_count];
}

static void learn_copy(struct content *copy, struct content old, struct content pointer)
{
	if (old.origin && copy->origin == old.origin && copy->stride == old.stride)
		*copy = moved(pointer, (int64_t)pointer.offset + copy->offset - old.offset,
			      pointer.stride);
}

void contents_learn(struct contents *contents, uint8_t reg, struct content pointer)
{
	struct content old = contents->regs[reg];

	for (unsigned int i = 0; i < GENERAL_REGISTERS; i++)
		learn_copy(&contents->regs[i], old, pointer);
	for (unsigned int i = 0; i < contents->slot_count; i++)
		learn_copy(&contents->slots[i].content, old, pointer);
	contents->regs[reg] = pointer;
}

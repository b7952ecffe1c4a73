// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* DWARF's variables are believed first; the flow fills in where the compiler names none. */
#include "symbolize/interpreter.h"

#include <string.h>

#define WIDEST_ACCESS 64
#define MAX_FOLDED_INDEX 256
#define MAX_NEIGHBOURS 64 /* variables, or words of padding between them */

/* The best account of an access so far. */
struct verdict {
	struct type_position position;
	bool found, disputed;
};

static struct content pointer_to(struct interpreter *interp, struct type type,
				 enum content_kind kind)
{
	struct type *kept = hashset_get(&interp->types, hash_number((uintptr_t)type.die.addr), NULL,
					NULL, sizeof(*kept));

	interp->failed |= !kept;
	if (!kept)
		return CONTENT_UNKNOWN;
	*kept = type;
	return (struct content){ kept, .kind = kind };
}

static struct content content_of(const struct contents *now, uint8_t reg)
{
	if (reg == REGISTER_NONE)
		return content_constant(0);
	return reg < GENERAL_REGISTERS ? now->regs[reg] : CONTENT_UNKNOWN;
}

/*
 * Whether an address at @offset in a global variable could be that of an array behind it, with the
 * constant of table[c - 'a'] folded in.
 */
static bool may_mean_later(struct interpreter *interp, uint64_t address, struct type type,
			   uint64_t offset)
{
	uint64_t at = address - offset + type_size(&type), inside;
	struct type element, later;
	uint64_t step = type_element(&type, &element) ? type_size(&element) : 1;

	for (int i = 0; i < MAX_NEIGHBOURS && step; i++) {
		if (debuginfo_variable(interp->info, interp->routine->steps.at->address, at, &later,
				       &inside)) {
			at = roundup(at + 1, sizeof(int));
			continue;
		}
		if (type_element(&later, &element) && type_size(&element) % step == 0 &&
		    at - address <= MAX_FOLDED_INDEX * type_size(&element))
			return true;
		at += type_size(&later) - inside;
	}
	return false;
}

/* Where anchors are followed, @content counts from @address. */
static struct content anchored(const struct interpreter *interp, struct content content,
			       uint64_t address)
{
	int64_t anchor = (int64_t)(address - interp->routine->steps.at->address);

	if (interp->convention->has_anchors && anchor == (int32_t)anchor)
		content.anchor = (int32_t)anchor;
	return content.type || content.anchor ? content : CONTENT_UNKNOWN;
}

/* A pointer to @address plus some multiple of @stride. */
static struct content global_at(struct interpreter *interp, uint64_t address, uint32_t stride)
{
	struct content global;
	uint64_t offset;
	struct type type;

	/* An index that has no room in this variable is that of the next one, as in next[i - 1]. */
	if (debuginfo_variable(interp->info, interp->routine->steps.at->address, address, &type,
			       &offset) ||
	    (stride && offset && offset + stride >= type_size(&type)))
		return anchored(interp,
				(struct content){ .stride = stride, .kind = CONTENT_ADDRESS },
				address);
	global = pointer_to(interp, type,
			    offset && may_mean_later(interp, address, type, offset) ?
				    CONTENT_INSIDE :
				    CONTENT_VARIABLE);
	global.stride = stride;
	return content_add(anchored(interp, global, address - offset),
			   content_constant((int64_t)offset), 1);
}

static struct content displacement_of(struct interpreter *interp, const struct linear *sum)
{
	bool may_be_address = interp->fixed && sum->displacement >= LOWEST_FIXED_ADDRESS;
	struct content global = sum->is_address || may_be_address ?
					global_at(interp, sum->displacement, 0) :
					CONTENT_UNKNOWN;

	return sum->is_address || global.type ? global : content_constant(sum->displacement);
}

/* @sum, if its base were @base. */
static struct content evaluate(struct interpreter *interp, const struct contents *now,
			       const struct linear *sum, struct content base)
{
	struct content total = content_add(content_add(base, displacement_of(interp, sum), 1),
					   content_of(now, sum->index), sum->scale);
	uint64_t address = interp->routine->steps.at->address + total.anchor + total.offset;

	return total.anchor ? global_at(interp, address, total.stride) : total;
}

/* What the register of a sighting holds. */
static struct content pointer_of(const struct sighting *seen)
{
	return (struct content){ &seen->type, (int32_t)-seen->at.displacement,
				 .kind = CONTENT_POINTER };
}

static bool is_in_register(const struct sighting *seen)
{
	return !seen->in_frame && seen->at.index == REGISTER_NONE;
}

static bool have_same_registers(const struct linear *a, const struct linear *b)
{
	return a->scale == b->scale &&
	       ((a->base == b->base && a->index == b->index) ||
		(a->scale == 1 && a->base == b->index && a->index == b->base));
}

static bool is_plain(const struct type_position *position)
{
	return position->depth == 1 && !type_is_record(&position->levels->type);
}

/* Of two accounts, the one that includes the other is the fuller. Bytes give way to anything. */
static void consider(struct verdict *verdict, struct content address, unsigned int size)
{
	struct type_position other;
	struct type pointee;

	if (!content_position(address, &other))
		return;
	/* Rust's containers declare whatever they hold as u8. */
	if (size > 1 && is_plain(&other) &&
	    !strcmp(dwarf_diename(&other.levels->type.die) ?: "", "u8"))
		return;
	if (verdict->found && (position_includes(&verdict->position, &other) ||
			       (is_plain(&other) && !position_pointee(&other, &pointee))))
		return;
	if (verdict->found && !position_includes(&other, &verdict->position)) {
		if (is_plain(&other) && !is_plain(&verdict->position))
			return;
		verdict->disputed |=
			!is_plain(&verdict->position) ||
			(is_plain(&other) && position_pointee(&verdict->position, &pointee));
	}
	verdict->position = other;
	verdict->found = true;
}

/* @address, which is in the frame, as a pointer into the object of @seen. */
static struct content in_frame_object(const struct contents *now, const struct sighting *seen,
				      struct content address)
{
	struct content base = seen->at.base == REGISTER_CFA ?
				      (struct content){ .kind = CONTENT_FRAME } :
				      now->regs[seen->at.base];
	int64_t offset = address.offset - (base.offset + seen->at.displacement);

	if (base.kind != CONTENT_FRAME || base.stride || seen->at.index != REGISTER_NONE ||
	    offset < 0 || offset > INT32_MAX)
		return CONTENT_UNKNOWN;
	return (struct content){ &seen->type, (int32_t)offset, address.stride,
				 .kind = CONTENT_INSIDE };
}

/* @step is step @at, or one half of it. */
static bool find_access(struct interpreter *interp, const struct contents *now, uint32_t at,
			const struct code_step *step, struct verdict *verdict)
{
	const struct step_info *step_info = &interp->routine->infos[at];
	struct content address = evaluate(interp, now, &step->sum, content_of(now, step->sum.base));

	verdict->found = verdict->disputed = false;
	consider(verdict, address, step->size);
	for (uint32_t i = 0; i < step_info->sighting_count; i++) {
		const struct sighting *seen = step_info->sightings[i];

		if (address.kind == CONTENT_FRAME)
			consider(verdict, in_frame_object(now, seen, address), step->size);
		if (is_in_register(seen) && seen->at.base == step->sum.base)
			consider(verdict, evaluate(interp, now, &step->sum, pointer_of(seen)),
				 step->size);
		/* In a loop, a pointer may live on only as the sum of a base and an index. */
		else if (seen->at.index != REGISTER_NONE &&
			 have_same_registers(&seen->at, &step->sum))
			consider(verdict,
				 content_add(pointer_of(seen),
					     content_constant(step->sum.displacement), 1),
				 step->size);
	}
	/* A variable comes to a place in the frame only once it has been stored there. */
	if (!verdict->found && address.kind == CONTENT_FRAME && step->flags & STEP_WRITES &&
	    !step_info->ends && !step_info[1].is_target)
		for (uint32_t i = 0; i < step_info[1].sighting_count; i++)
			consider(verdict, in_frame_object(now, step_info[1].sightings[i], address),
				 step->size);
	return verdict->found && !verdict->disputed;
}

/* What a register holds, given @old and that DWARF says @said. @named: DWARF said @old too. */
static struct content reconcile(struct content old, struct content said, bool named)
{
	struct content start = content_add(old, content_constant(said.offset), -1);
	struct type_position outer, inner;
	uint64_t size = type_size(said.type);

	if (!old.type || !size)
		return said;
	if (type_equal(old.type, said.type) && start.offset % (int64_t)size == 0) {
		/* A whole number of objects further on is an object again: this is an array. */
		said.stride = (start.offset || old.stride) && size <= INT32_MAX ? size : 0;
		return said;
	}
	if (!content_position(start, &outer))
		return named && type_size(old.type) > size ? old : said;
	if (!position_find(*said.type, (struct place){ 0 }, &inner) ||
	    position_includes(&outer, &inner) || (is_plain(&inner) && !is_plain(&outer)))
		return old;
	return !named || is_plain(&outer) || position_includes(&inner, &outer) ? said :
										 CONTENT_UNKNOWN;
}

static void apply_sightings(const struct interpreter *interp, struct contents *now, uint32_t at)
{
	const struct step_info *step_info = &interp->routine->infos[at];
	uint64_t address = interp->routine->steps.at[at].address;
	uint32_t news = 0, named = 0, disputed = 0;

	for (uint32_t i = 0; i < step_info->sighting_count; i++) {
		const struct sighting *seen = step_info->sightings[i];

		if (is_in_register(seen) && now->regs[seen->at.base].kind != CONTENT_FRAME &&
		    seen->at.base != interp->convention->stack_pointer &&
		    (seen->start == address || step_info->is_target ||
		     !now->regs[seen->at.base].type))
			news |= BIT(seen->at.base);
	}
	for (uint32_t i = 0; news && i < step_info->sighting_count; i++) {
		const struct sighting *seen = step_info->sightings[i];
		uint32_t bit = is_in_register(seen) ? BIT(seen->at.base) : 0;

		if (!(news & ~disputed & bit))
			continue;
		contents_learn(now, seen->at.base,
			       reconcile(now->regs[seen->at.base], pointer_of(seen), named & bit));
		named |= bit;
		disputed |= now->regs[seen->at.base].type ? 0 : bit;
	}
}

static struct content load(struct interpreter *interp, const struct contents *now, uint32_t at,
			   const struct code_step *step, struct content address)
{
	struct verdict verdict;
	struct type pointee;

	if (find_access(interp, now, at, step, &verdict) &&
	    position_pointee(&verdict.position, &pointee))
		return pointer_to(interp, pointee, CONTENT_POINTER);
	return address.kind == CONTENT_FRAME && !address.stride ?
		       contents_load(now, address.offset) :
		       CONTENT_UNKNOWN;
}

static void store(const struct interpreter *interp, struct contents *now,
		  const struct code_step *step, struct content address)
{
	int64_t start = address.offset;

	if (address.kind != CONTENT_FRAME)
		return;
	contents_forget(now, start - interp->convention->pointer_size + 1,
			address.stride ? INT64_MAX : start + (step->size ?: WIDEST_ACCESS));
	if (step->kind != STEP_STORE || address.stride || start > INT32_MAX - step->size)
		return;
	contents_store(now, address.offset, content_of(now, step->reg));
	if (step->flags & STEP_PAIR)
		contents_store(now, address.offset + interp->convention->pointer_size,
			       content_of(now, step->second));
}

/* A callee may write to any object in the frame whose address it is given. */
static void call(struct interpreter *interp, struct contents *now, const struct code_step *step)
{
	const uint8_t frame[] = { interp->convention->stack_pointer,
				  interp->convention->frame_pointer };

	for (unsigned int reg = 0; reg < GENERAL_REGISTERS; reg++)
		if (step->clobbers & BIT(reg) && now->regs[reg].kind == CONTENT_FRAME)
			contents_forget(now, now->regs[reg].offset, INT64_MAX);
	if (interp->at_call.regs[frame[0]].kind == CONTENT_FRAME)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(frame); i++)
		if (now->regs[frame[i]].kind == CONTENT_FRAME)
			interp->at_call.regs[frame[i]] = now->regs[frame[i]];
}

static struct content result_of(struct interpreter *interp, const struct contents *now, uint32_t at,
				struct content sum)
{
	const struct code_step *step = &interp->routine->steps.at[at];
	const struct type *returned = &interp->routine->infos[at].result;

	if (step->kind == STEP_LOAD)
		return load(interp, now, at, step, sum);
	if (step->kind == STEP_ADD_LOAD)
		return content_add(now->regs[step->reg], load(interp, now, at, step, sum), 1);
	if (step->kind == STEP_CALL)
		return returned->die.addr ? (struct content){ returned, .kind = CONTENT_POINTER } :
					    CONTENT_UNKNOWN;
	if (step->kind == STEP_SELECT)
		sum = content_join(content_of(now, step->second), sum);
	if (!(step->flags & STEP_NARROW) || (interp->fixed && sum.kind >= CONTENT_INSIDE))
		return sum;
	sum.origin = 0;
	return sum.kind == CONTENT_NUMBER ? sum : CONTENT_UNKNOWN;
}

/* A product is an index with a scale if either factor is a constant. */
static struct linear sum_of(const struct contents *now, const struct code_step *step)
{
	const uint8_t factors[] = { step->second, step->sum.index };
	struct linear sum = step->sum;

	if (step->kind != STEP_PRODUCT)
		return sum;
	sum.index = REGISTER_ANY;
	for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
		struct content factor = content_of(now, factors[i]);

		if (factor.kind == CONTENT_NUMBER && !factor.stride && factor.offset > 0) {
			sum.index = factors[!i];
			sum.scale = step->sum.scale * factor.offset;
		}
	}
	return sum;
}

static struct content load_second(struct interpreter *interp, const struct contents *now,
				  uint32_t at)
{
	struct code_step half = interp->routine->steps.at[at];

	half.sum.displacement += interp->convention->pointer_size;
	return load(interp, now, at, &half,
		    evaluate(interp, now, &half.sum, content_of(now, half.sum.base)));
}

static void set_register(struct contents *now, uint8_t reg, struct content content)
{
	if (reg < GENERAL_REGISTERS)
		now->regs[reg] = content;
}

/* Each step has two origins to give: one for its result, and one for the number that it scales. */
static void give_origin(struct content *content, uint32_t at, bool is_result)
{
	if (content->kind == CONTENT_NUMBER && content->stride && !content->origin)
		content->origin = GENERAL_REGISTERS + 1 + 2 * at + is_result;
}

static void run_step(struct interpreter *interp, struct contents *now, uint32_t at)
{
	const struct code_step *step = &interp->routine->steps.at[at];
	bool has_second = step->kind == STEP_LOAD && step->flags & STEP_PAIR;
	bool has_result = step->kind >= STEP_SUM && step->kind <= STEP_CALL;
	struct content sum = CONTENT_UNKNOWN, result = CONTENT_UNKNOWN;
	struct content second = has_second ? load_second(interp, now, at) : CONTENT_UNKNOWN;
	struct linear terms = sum_of(now, step);
	uint8_t source = terms.index == REGISTER_NONE ? terms.base : terms.index;

	if (step->kind == STEP_SUM && source < GENERAL_REGISTERS)
		give_origin(&now->regs[source], at, false);
	if (has_result || step->flags & STEP_WRITES)
		sum = evaluate(interp, now, &terms, content_of(now, terms.base));
	if (has_result)
		result = result_of(interp, now, at, sum);
	if (step->flags & STEP_WRITES)
		store(interp, now, step, sum);
	if (step->kind == STEP_CALL)
		call(interp, now, step);
	if (step->advance)
		now->regs[step->advanced] =
			content_add(now->regs[step->advanced], content_constant(step->advance), 1);
	for (uint32_t left = step->clobbers; left; left &= left - 1)
		now->regs[__builtin_ctz(left)] = CONTENT_UNKNOWN;
	give_origin(&result, at, true);
	if (has_result)
		set_register(now, step->kind == STEP_CALL ? interp->convention->result : step->reg,
			     result);
	if (has_second)
		set_register(now, step->second, second);
}

void interpret_step(struct interpreter *interp, struct contents *now, uint32_t at,
		    struct buffer *accesses)
{
	const struct code_step *step = &interp->routine->steps.at[at];
	struct verdict verdict;

	apply_sightings(interp, now, at);
	if (accesses && step->flags & STEP_ACCESSES &&
	    find_access(interp, now, at, step, &verdict)) {
		const struct type_level *top = verdict.position.levels;
		struct typed_access access = { step->address, top->type, top->offset };

		buffer_add(accesses, &access, sizeof(access));
	}
	run_step(interp, now, at);
}

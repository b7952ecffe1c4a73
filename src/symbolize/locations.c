// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/locations.h"

#include <dwarf.h>

#include "symbolize/position.h"

#define MAX_NESTING 128
#define MAX_VISITS (1 << 18) /* of DIEs, ranges and entries of location lists */

#define MAX_OPERANDS 4

/* A DWARF expression of the forms that add up registers and numbers. */
struct simple_location {
	struct linear sum;
	bool in_frame;
	bool is_value; /* the sum is the variable's value, and not its address */
};

struct location_walk {
	struct locations *out;
	uint64_t bias;
	unsigned int pointer_size, visits;
	struct simple_location frame_base;
	bool has_frame_base;
};

static bool is_number(const struct linear *sum)
{
	return sum->base == REGISTER_NONE && sum->index == REGISTER_NONE;
}

static bool add_register(struct linear *sum, uint8_t reg, int64_t scale)
{
	if (reg == REGISTER_NONE)
		return true;
	if (scale == 1 && sum->base == REGISTER_NONE) {
		sum->base = reg;
		return true;
	}
	if (sum->index != REGISTER_NONE || scale != (int32_t)scale)
		return false;
	sum->index = reg;
	sum->scale = (int32_t)scale;
	return true;
}

/* Adds @term times @factor. All the numbers stay within 32 bits, so nothing overflows. */
static bool add_term(struct linear *sum, struct linear term, int64_t factor)
{
	sum->displacement += term.displacement * factor;
	return sum->displacement == (int32_t)sum->displacement &&
	       add_register(sum, term.base, factor) &&
	       add_register(sum, term.index, term.scale * factor);
}

static bool combine(uint8_t atom, struct linear *left, struct linear right)
{
	struct linear term = *left;

	if (atom == DW_OP_plus || atom == DW_OP_minus)
		return add_term(left, right, atom == DW_OP_plus ? 1 : -1);
	*left = (struct linear){ 0, 0, REGISTER_NONE, REGISTER_NONE };
	if (atom == DW_OP_shl && is_number(&right) && (uint64_t)right.displacement < 31)
		return add_term(left, term, 1 << right.displacement);
	return atom == DW_OP_mul && is_number(&right) && add_term(left, term, right.displacement);
}

/* What an operation pushes, if it takes nothing from the stack. */
static bool get_operand(const Dwarf_Op *op, struct linear *sum)
{
	*sum = (struct linear){ (int64_t)op->number, 0, REGISTER_NONE, REGISTER_NONE };
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		sum->base = op->atom - DW_OP_breg0;
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		sum->displacement = op->atom - DW_OP_lit0;
	else if (op->atom == DW_OP_call_frame_cfa)
		sum->base = REGISTER_CFA;
	else if (op->atom != DW_OP_plus_uconst && op->atom != DW_OP_fbreg &&
		 (op->atom < DW_OP_const1u || op->atom > DW_OP_consts))
		return false;
	return sum->displacement == (int32_t)sum->displacement;
}

static bool parse(const struct location_walk *walk, const Dwarf_Op *op, size_t count,
		  struct simple_location *location)
{
	struct linear stack[MAX_OPERANDS];
	size_t depth = 0;

	*location = (struct simple_location){ { 0, 0, REGISTER_NONE, REGISTER_NONE }, false, true };
	if (count == 1 && op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return add_register(&location->sum, op->atom - DW_OP_reg0, 1);
	location->is_value = count && op[count - 1].atom == DW_OP_stack_value;
	for (count -= location->is_value; count--; op++) {
		bool pushed = depth < MAX_OPERANDS && get_operand(op, &stack[depth]);
		uint8_t atom = pushed ? DW_OP_plus : op->atom;

		depth += pushed;
		location->in_frame |= op->atom == DW_OP_fbreg || op->atom == DW_OP_call_frame_cfa;
		if (op->atom == DW_OP_fbreg &&
		    (!pushed || !walk->has_frame_base ||
		     !add_term(&stack[depth - 1], walk->frame_base.sum, 1)))
			return false;
		if (pushed && op->atom != DW_OP_plus_uconst)
			continue;
		if (depth < 2 || !combine(atom, &stack[depth - 2], stack[depth - 1]))
			return false;
		depth--;
	}
	if (depth == 1)
		location->sum = *stack;
	return location->sum.base != REGISTER_NONE;
}

/* A piece of 0 bytes is the whole variable. */
static void add_piece(struct location_walk *walk, struct sighting seen,
		      struct simple_location location, uint64_t piece_offset, uint64_t piece_size)
{
	struct type_position position;

	seen.at = location.sum;
	seen.in_frame = location.in_frame;
	if (location.is_value || piece_size) {
		if ((piece_size ?: type_size(&seen.type)) != walk->pointer_size ||
		    !position_find(seen.type, (struct place){ piece_offset, 0, true }, &position) ||
		    !position_pointee(&position, &seen.type))
			return;
		if (!location.is_value)
			seen.type = position.levels[position.depth - 1].type;
	}
	buffer_add(&walk->out->sightings, &seen, sizeof(seen));
}

static void add_expression(struct location_walk *walk, struct sighting seen, const Dwarf_Op *ops,
			   size_t count)
{
	struct simple_location location;
	uint64_t offset = 0;
	size_t first = 0;

	for (size_t i = 0; i < count && ops[i].atom != DW_OP_bit_piece; i++) {
		if (ops[i].atom != DW_OP_piece)
			continue;
		if (ops[i].number && parse(walk, ops + first, i - first, &location))
			add_piece(walk, seen, location, offset, ops[i].number);
		offset += ops[i].number;
		first = i + 1;
	}
	if (!first && parse(walk, ops, count, &location))
		add_piece(walk, seen, location, 0, 0);
}

static void add_variable(struct location_walk *walk, Dwarf_Die *variable, Dwarf_Die *scope)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	struct type type;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &attribute) || !type_of(variable, &type))
		return;
	/* A single expression holds throughout the variable's scope. */
	bool is_list = dwarf_getlocation(&attribute, &ops, &count);

	for (ptrdiff_t at = 0; ++walk->visits < MAX_VISITS;) {
		at = is_list ?
			     dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count) :
			     dwarf_ranges(scope, at, &base, &start, &end);
		if (at <= 0)
			break;
		if (is_list || start != end)
			add_expression(
				walk,
				(struct sighting){ start + walk->bias, end + walk->bias, type },
				ops, count);
	}
}

static void add_call(struct location_walk *walk, Dwarf_Die *die, unsigned int address_name,
		     unsigned int callee_name)
{
	Dwarf_Attribute attribute;
	struct call_site call;

	if (dwarf_formaddr(dwarf_attr(die, address_name, &attribute), &call.return_address) ||
	    !dwarf_formref_die(dwarf_attr(die, callee_name, &attribute), &call.callee))
		return;
	call.return_address += walk->bias;
	buffer_add(&walk->out->calls, &call, sizeof(call));
}

static void add_scope(struct location_walk *walk, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	for (int end = depth > MAX_NESTING || dwarf_child(scope, &die);
	     !end && ++walk->visits < MAX_VISITS; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_variable(walk, &die, scope);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			add_scope(walk, &die, depth + 1);
		else if (tag == DW_TAG_call_site)
			add_call(walk, &die, DW_AT_call_return_pc, DW_AT_call_origin);
		else if (tag == DW_TAG_GNU_call_site)
			add_call(walk, &die, DW_AT_low_pc, DW_AT_abstract_origin);
	}
}

int locations_read(struct scopes *scopes, unsigned int pointer_size, struct locations *locations)
{
	struct location_walk walk = { locations, scopes->bias, pointer_size };
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	walk.has_frame_base =
		!dwarf_getlocation(dwarf_attr(scopes->dies, DW_AT_frame_base, &attribute), &ops,
				   &count) &&
		parse(&walk, ops, count, &walk.frame_base);
	add_scope(&walk, scopes->dies, 0);
	if (locations->sightings.failed || locations->calls.failed)
		return -ENOMEM;
	return walk.visits < MAX_VISITS ? 0 : -E2BIG;
}

void locations_release(struct locations *locations)
{
	buffer_release(&locations->sightings);
	buffer_release(&locations->calls);
}

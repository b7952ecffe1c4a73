// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Loads and stores, by their encoding classes. One that is newer than this file is OP_OTHER. */
#include "arch/arm64/decode.h"

#define TAG_GRANULE 16

/* As bits 11:10 of a single register have them. */
enum index_mode { MODE_OFFSET, MODE_POST, MODE_UNPRIVILEGED, MODE_PRE };

static bool is_vector(const struct a64_insn *insn)
{
	return bits(insn->word, 26, 26);
}

static void set_access(struct a64_insn *insn, uint8_t op, unsigned int size, int64_t offset,
		       enum index_mode mode)
{
	uint8_t base = bits(insn->word, 9, 5);

	insn->op = op;
	insn->size = op == OP_PREFETCH ? 1 : size;
	insn->has_address = true;
	insn->sum = (struct linear){ mode == MODE_POST ? 0 : offset, 0, base, REGISTER_NONE };
	if (mode == MODE_POST || mode == MODE_PRE)
		insn->advance = (struct linear){ offset, 0, base, REGISTER_NONE };
}

static void set_index(struct a64_insn *insn, unsigned int shift)
{
	insn->sum.index = arm64_register(insn->word, 16);
	insn->sum.scale = 1 << shift;
}

static uint64_t general_bit(const struct a64_insn *insn, unsigned int low)
{
	return register_bit(arm64_register(insn->word, low));
}

static void move_bits(struct a64_insn *insn, uint64_t registers)
{
	insn->writes |= insn->op == OP_LOAD ? registers : 0;
	insn->reads |= insn->op == OP_STORE ? registers : 0;
}

/* Loads or stores the register at bit @low. Returns it if it is a general one. */
static uint8_t move(struct a64_insn *insn, unsigned int low)
{
	move_bits(insn,
		  is_vector(insn) ? arm64_vector_bit(insn->word >> low) : general_bit(insn, low));
	return is_vector(insn) || insn->op == OP_PREFETCH ? REGISTER_NONE :
							    arm64_register(insn->word, low);
}

static uint8_t direction(uint32_t word)
{
	return bits(word, 22, 22) ? OP_LOAD : OP_STORE;
}

/* Exclusives, load-acquire and store-release, and compare-and-swap. */
static void decode_ordered(struct a64_insn *insn)
{
	uint32_t word = insn->word, size = 1 << bits(word, 31, 30);
	bool ordered = bits(word, 23, 23), pair = bits(word, 21, 21);

	if (pair && (ordered || size < 4)) {
		uint64_t old = general_bit(insn, 16);

		set_access(insn, OP_LOAD_STORE, ordered ? size : 8 * size, 0, MODE_OFFSET);
		insn->atomic = true;
		insn->writes = ordered ? old : (old | old << 1) & (BIT(ARM64_SP) - 1);
		insn->reads = insn->writes | general_bit(insn, 0);
		return;
	}
	set_access(insn, direction(word), size << pair, 0, MODE_OFFSET);
	insn->result = move(insn, 0);
	insn->second = pair ? move(insn, 10) : REGISTER_NONE;
	if (ordered)
		return;
	insn->atomic = true;
	insn->monitor = insn->op == OP_LOAD ? MONITOR_SET : MONITOR_TESTED;
	insn->writes |= insn->op == OP_STORE ? general_bit(insn, 16) : 0;
}

/* ld1 to ld4 and st1 to st4: whole registers, or one lane of each. */
static void decode_structures(struct a64_insn *insn)
{
	static const uint8_t whole[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	uint32_t word = insn->word, count = whole[bits(word, 15, 12)];
	uint32_t shift = 3 + bits(word, 30, 30);
	bool post = bits(word, 23, 23);

	if (bits(word, 24, 24)) {
		count = (bits(word, 13, 13) << 1 | bits(word, 21, 21)) + 1;
		shift = bits(word, 15, 14);
		shift = shift == 3 ? bits(word, 11, 10) :
				     shift + (shift == 2 && bits(word, 10, 10));
	}
	set_access(insn, direction(word), count << shift, post ? count << shift : 0,
		   post ? MODE_POST : MODE_OFFSET);
	if (post && arm64_register(word, 16) != REGISTER_NONE)
		insn->advance = (struct linear){ 0, 1, insn->sum.base, arm64_register(word, 16) };
	while (count--)
		move_bits(insn, arm64_vector_bit(word + count));
}

static void decode_literal(struct a64_insn *insn)
{
	uint32_t opc = bits(insn->word, 31, 30);

	set_access(insn, opc == 3 ? OP_PREFETCH : OP_LOAD, 4 << (is_vector(insn) ? opc : opc & 1),
		   0, MODE_OFFSET);
	insn->sum = (struct linear){ (int64_t)(insn->address + 4 * signed_bits(insn->word, 23, 5)),
				     0, REGISTER_NONE, REGISTER_NONE, true };
	insn->result = move(insn, 0);
}

/* The memory tagging extension. Its stores can zero the data too. */
static void decode_tags(struct a64_insn *insn)
{
	uint32_t opc = bits(insn->word, 23, 22), mode = bits(insn->word, 11, 10);
	unsigned int size = mode ? TAG_GRANULE << opc / 2 : opc == 1 ? TAG_GRANULE : 0;

	set_access(insn, !mode && opc & 1 ? OP_LOAD : OP_STORE, size,
		   TAG_GRANULE * signed_bits(insn->word, 20, 12), mode);
	move(insn, 0);
}

/* cpy and set, which do a memcpy or memset in three instructions and advance their registers. */
static void decode_bulk(struct a64_insn *insn)
{
	bool sets = bits(insn->word, 23, 22) == 3;

	insn->op = sets ? OP_STORE : OP_LOAD_STORE;
	insn->writes = general_bit(insn, 0) | general_bit(insn, 5);
	insn->reads = insn->writes | general_bit(insn, 16);
	insn->writes = sets ? insn->writes : insn->reads;
}

static void decode_pair(struct a64_insn *insn)
{
	uint32_t word = insn->word, opc = bits(word, 31, 30);
	bool tags = opc == 1 && !is_vector(insn) && direction(word) == OP_STORE;
	int size = tags ? 8 : 4 << (is_vector(insn) ? opc : opc / 2);

	set_access(insn, direction(word), 2 * size,
		   signed_bits(word, 21, 15) * (tags ? TAG_GRANULE : size), bits(word, 24, 23));
	insn->result = move(insn, 0);
	insn->second = move(insn, 10);
}

static unsigned int single_shift(const struct a64_insn *insn)
{
	return bits(insn->word, 31, 30) + (is_vector(insn) && bits(insn->word, 23, 23) ? 4 : 0);
}

static void set_single(struct a64_insn *insn, int64_t offset, enum index_mode mode)
{
	uint32_t opc = bits(insn->word, 23, 22) & (is_vector(insn) ? 1 : 3);
	unsigned int shift = single_shift(insn);
	uint8_t op = !opc ? OP_STORE : opc == 2 && shift == 3 ? OP_PREFETCH : OP_LOAD;

	if (shift > 4)
		return;
	set_access(insn, op, 1 << shift, offset, mode);
	insn->result = move(insn, 0);
}

/* ldadd and its kin, swp, ldapr, and the transfers of 64 bytes to and from devices. */
static void decode_atomic(struct a64_insn *insn)
{
	uint32_t word = insn->word, opc = bits(word, 15, 12), size = 1 << bits(word, 31, 30);

	if (opc <= 8) {
		set_access(insn, OP_LOAD_STORE, size, 0, MODE_OFFSET);
		insn->atomic = true;
		insn->reads = general_bit(insn, 16);
		insn->writes = general_bit(insn, 0);
	} else if (opc == 12) {
		set_access(insn, OP_LOAD, size, 0, MODE_OFFSET);
		insn->result = move(insn, 0);
	} else if (opc <= 13) {
		set_access(insn, opc == 13 ? OP_LOAD : OP_STORE, 64, 0, MODE_OFFSET);
		insn->writes = general_bit(insn, 16);
		move_bits(insn, general_bit(insn, 0) * 0xff & (BIT(ARM64_SP) - 1));
	}
}

static void decode_single(struct a64_insn *insn)
{
	uint32_t word = insn->word, mode = bits(word, 11, 10);

	if (bits(word, 24, 24)) {
		set_single(insn, bits(word, 21, 10) << single_shift(insn), MODE_OFFSET);
	} else if (!bits(word, 21, 21)) {
		set_single(insn, signed_bits(word, 20, 12), mode);
	} else if (mode == 2) {
		set_single(insn, 0, MODE_OFFSET);
		set_index(insn, bits(word, 12, 12) ? single_shift(insn) : 0);
		if (!bits(word, 13, 13))
			insn->extension = bits(word, 15, 15) ? RECIPE_INDEX_S32 : RECIPE_INDEX_U32;
	} else if (!mode && !is_vector(insn)) {
		decode_atomic(insn);
	} else if (!is_vector(insn)) {
		/* ldraa and ldrab. Their base is signed, and so is no address. */
		set_access(insn, OP_LOAD, 8, 0, MODE_OFFSET);
		insn->has_address = false;
		insn->writes = general_bit(insn, 0) | (mode == MODE_PRE ? BIT(insn->sum.base) : 0);
	}
}

/* The size of an element in memory, from the four bits that also give its size in the register. */
static unsigned int element_shift(unsigned int high, unsigned int low)
{
	return high <= low ? high : 3 - high;
}

static bool is_sve_prefetch(uint32_t word)
{
	uint32_t kind = bits(word, 15, 13);

	if (bits(word, 29, 29))
		return false;
	if (!bits(word, 24, 23) && bits(word, 21, 21) && kind < 4)
		return true;
	if (!bits(word, 22, 21) && kind == 7)
		return true;
	if (bits(word, 30, 30))
		return bits(word, 24, 21) == 3;
	return (!bits(word, 22, 21) && kind == 6) || (bits(word, 24, 22) == 7 && kind < 4);
}

/* A predicate decides the size. Gathers have no one address, nor have offsets in whole vectors. */
static void decode_sve(struct a64_insn *insn)
{
	uint32_t word = insn->word, group = bits(word, 30, 29), kind = bits(word, 15, 13);
	uint32_t shift = bits(word, 24, 23);
	bool loads = group == 1, stores = group == 3;

	set_access(insn,
		   stores		 ? OP_STORE :
		   is_sve_prefetch(word) ? OP_PREFETCH :
					   OP_LOAD,
		   0, 0, MODE_OFFSET);
	insn->size = 0;
	move(insn, 0);
	if ((!group || stores) && bits(word, 24, 22) == 6 && (kind == 0 || kind == 2)) {
		/* ldr and str of a whole register */
		insn->has_address = !bits(word, 21, 16) && !bits(word, 12, 10);
	} else if (!group && bits(word, 24, 22) == 7 && kind < 4) {
		insn->has_address = !bits(word, 21, 16);
	} else if (!group && bits(word, 22, 22) && kind >= 4) {
		/* One element, for all lanes. */
		insn->size = 1 << element_shift(shift, kind & 3);
		insn->sum.displacement = (int64_t)bits(word, 21, 16) * insn->size;
	} else if (loads && kind == 1) {
		insn->sum.displacement = signed_bits(word, 19, 16) * (16 << bits(word, 21, 21));
	} else if ((loads && kind == 5) || ((loads || stores) && kind == 7)) {
		insn->has_address = !bits(word, 19, 16);
	} else if ((loads || stores) && (kind == 2 || kind == 3)) {
		set_index(insn, loads ? element_shift(shift, bits(word, 22, 21)) : shift);
	} else if ((loads && (kind == 0 || kind == 6)) ||
		   (!group && kind == 6 && !bits(word, 22, 21))) {
		set_index(insn, shift);
	} else {
		insn->has_address = false;
	}
}

/* dc zva and its tagging forms write a block. The others clean or invalidate a line. */
static void decode_cache(struct a64_insn *insn)
{
	uint8_t base = arm64_register(insn->word, 0);

	insn->reads = register_bit(base);
	insn->op = bits(insn->word, 18, 8) == 0x374 ? OP_STORE : OP_OTHER;
	insn->has_address = insn->op == OP_STORE && base != REGISTER_NONE;
	insn->sum.base = base;
}

static void decode_load_store(struct a64_insn *insn)
{
	uint32_t word = insn->word, class = bits(word, 29, 28);

	insn->op = OP_OTHER;
	if (class == 3)
		decode_single(insn);
	else if (class == 2 && bits(word, 31, 30) != 3)
		decode_pair(insn);
	else if ((word & 0xbe000000) == 0x0c000000)
		decode_structures(insn);
	else if ((word & 0x3f000000) == 0x08000000)
		decode_ordered(insn);
	else if ((word & 0x3b000000) == 0x18000000)
		decode_literal(insn);
	else if ((word & 0x3f200c00) == 0x19000000)
		set_single(insn, signed_bits(word, 20, 12), MODE_OFFSET);
	else if ((word & 0xfb200c00) == 0x19000400)
		decode_bulk(insn);
	else if ((word & 0xff200000) == 0xd9200000)
		decode_tags(insn);
	if (insn->op == OP_OTHER)
		insn->writes = BIT(ARM64_SP) - 1;
}

bool arm64_decode_access(struct a64_insn *insn)
{
	uint32_t word = insn->word;

	if ((word & 0x0a000000) == 0x08000000)
		decode_load_store(insn);
	else if ((word & 0x9e000000) == 0x84000000)
		decode_sve(insn);
	else if ((word & 0xfe000000) == 0xe0000000) /* SME's slices of a matrix */
		insn->op = bits(word, 21, 21) ? OP_STORE : OP_LOAD;
	else if ((word & 0xfff8f000) == 0xd5087000)
		decode_cache(insn);
	else
		return false;
	return true;
}

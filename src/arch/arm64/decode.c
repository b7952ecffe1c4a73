// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Branches, and what arithmetic does to the registers that form addresses. */
#include "arch/arm64/decode.h"

#include <string.h>

/* There is no bit left for the flags, and sharing one only ties a few more instructions together.
 */
#define FLAGS arm64_vector_bit(31)
#define ADRP_PAGE 4096
#define MAX_SCALE_SHIFT 30

static void set_result(struct a64_insn *insn, bool may_be_sp)
{
	insn->result = may_be_sp ? bits(insn->word, 4, 0) : arm64_register(insn->word, 0);
	insn->writes |= register_bit(insn->result);
	insn->narrow = !bits(insn->word, 31, 31);
}

static void read_register(struct a64_insn *insn, unsigned int low)
{
	insn->reads |= register_bit(arm64_register(insn->word, low));
}

static void set_sum(struct a64_insn *insn, int64_t number, uint8_t base, uint8_t index,
		    int32_t scale)
{
	insn->form = ARM64_SUM;
	insn->sum = (struct linear){ number, scale, base, index };
}

/* Shifts to the left and widenings are products. An index is taken to fit the bits that are kept.
 */
static void decode_bitfield(struct a64_insn *insn)
{
	uint32_t word = insn->word, rotation = bits(word, 21, 16), top = bits(word, 15, 10);
	unsigned int shift = rotation ? (insn->narrow ? 32 : 64) - rotation : 0;

	read_register(insn, 5);
	if (bits(word, 30, 29) == 1)
		read_register(insn, 0);
	else if ((rotation ? top < rotation : top == 31) && shift <= MAX_SCALE_SHIFT)
		set_sum(insn, 0, REGISTER_NONE, arm64_register(word, 5), 1 << shift);
	insn->narrow |= top < 32;
}

static void decode_immediate(struct a64_insn *insn)
{
	uint32_t word = insn->word, class = bits(word, 25, 23), opc = bits(word, 30, 29);
	bool sets_flags = (class == 2 && opc & 1) || (class == 4 && opc == 3);
	uint64_t number;

	set_result(insn, class >= 2 && class <= 4 && !sets_flags);
	insn->writes |= sets_flags ? FLAGS : 0;
	if (class < 2) {
		number = 4 * signed_bits(word, 23, 5) + opc;
		number = insn->narrow ? insn->address + number :
					(insn->address / ADRP_PAGE + number) * ADRP_PAGE;
		set_sum(insn, (int64_t)number, REGISTER_NONE, REGISTER_NONE, 0);
		insn->sum.is_address = true;
		insn->narrow = false;
	} else if (class == 2) {
		number = bits(word, 21, 10) << 12 * bits(word, 22, 22);
		set_sum(insn, (int64_t)(opc & 2 ? -number : number), bits(word, 9, 5),
			REGISTER_NONE, 0);
	} else if (class == 5 && opc != 3) {
		number = (uint64_t)bits(word, 20, 5) << 16 * bits(word, 22, 21);
		set_sum(insn, (int64_t)(opc ? number : ~number), REGISTER_NONE, REGISTER_NONE, 0);
	} else if (class == 6) {
		decode_bitfield(insn);
	} else {
		read_register(insn, class == 5 ? 0 : 5);
		if (class == 7)
			read_register(insn, 16);
	}
}

static void decode_addition(struct a64_insn *insn)
{
	uint32_t word = insn->word;
	bool extended = bits(word, 21, 21), sets_flags = bits(word, 29, 29);
	unsigned int shift = bits(word, extended ? 12 : 15, 10);

	set_result(insn, extended && !sets_flags);
	insn->writes |= sets_flags ? FLAGS : 0;
	if (!bits(word, 23, 22) && shift <= MAX_SCALE_SHIFT)
		set_sum(insn, 0, extended ? bits(word, 9, 5) : arm64_register(word, 5),
			arm64_register(word, 16), (bits(word, 30, 30) ? -1 : 1) * (1 << shift));
}

static void decode_registers(struct a64_insn *insn)
{
	uint32_t word = insn->word, class = bits(word, 28, 28) << 4 | bits(word, 24, 21);
	uint8_t first = arm64_register(word, 5), second = arm64_register(word, 16);

	read_register(insn, 5);
	if ((word & 0x5fe00000) != 0x5ac00000 && (word & 0x1fe00800) != 0x1a400800)
		read_register(insn, 16);
	if (class >= 0x08 && class < 0x10) {
		decode_addition(insn);
		return;
	}
	/* ccmp, rmif and setf have no result but the flags. */
	if (class == 0x12 || (class == 0x10 && bits(word, 15, 10))) {
		insn->writes = FLAGS;
		return;
	}
	set_result(insn, (word & 0xffe0fc00) == 0x9ac01000); /* irg */
	if (class < 0x08 ? bits(word, 30, 29) == 3 : bits(word, 29, 29))
		insn->writes |= FLAGS;
	insn->reads |= class == 0x10 || class == 0x14 ? FLAGS : 0;
	insn->slow = (word & 0x7fe0f800) == 0x1ac00800; /* divisions */
	if ((word & 0x7fe0ffe0) == 0x2a0003e0) {	/* mov */
		set_sum(insn, 0, second, REGISTER_NONE, 0);
	} else if ((word & 0x7fe00c00) == 0x1a800000) { /* csel */
		set_sum(insn, 0, first, REGISTER_NONE, 0);
		insn->form = ARM64_SELECT;
		insn->second = second;
	} else if ((word & 0x7f400000) == 0x1b000000) { /* madd, msub and their long forms */
		set_sum(insn, 0, arm64_register(word, 10), first, bits(word, 15, 15) ? -1 : 1);
		insn->form = ARM64_PRODUCT;
		insn->second = second;
	}
}

/* Of floating point, SIMD and SVE, only the moves to and from general registers need be exact. */
static const struct vector_class {
	uint32_t mask, value;
	enum { TO_GENERAL, TO_GENERAL_OR_SP, FROM_GENERAL, TO_FLAGS, SLOW } kind;
} vector_classes[] = {
	{ 0x5f26fc00, 0x1e220000, FROM_GENERAL },     /* scvtf, ucvtf */
	{ 0x5f27fc00, 0x1e270000, FROM_GENERAL },     /* fmov */
	{ 0x5f20fc00, 0x1e200000, TO_GENERAL },	      /* fcvt, fmov */
	{ 0x5f220000, 0x1e020000, FROM_GENERAL },     /* from fixed point */
	{ 0x5f200000, 0x1e000000, TO_GENERAL },	      /* to fixed point */
	{ 0xbfe0ec00, 0x0e000c00, FROM_GENERAL },     /* dup, ins */
	{ 0xbfe0ec00, 0x0e002c00, TO_GENERAL },	      /* smov, umov */
	{ 0x5f203c00, 0x1e202000, TO_FLAGS },	      /* fcmp */
	{ 0x5f200c00, 0x1e200400, TO_FLAGS },	      /* fccmp */
	{ 0xff20fc00, 0x1e201800, SLOW },	      /* fdiv */
	{ 0xff3ffc00, 0x1e21c000, SLOW },	      /* fsqrt */
	{ 0xbfa0fc00, 0x2e20fc00, SLOW },	      /* fdiv of vectors */
	{ 0xbfbffc00, 0x2ea1f800, SLOW },	      /* fsqrt of vectors */
	{ 0xff20e000, 0x0420e000, TO_GENERAL },	      /* cntb, incb and their kin */
	{ 0xffa0f000, 0x04205000, TO_GENERAL_OR_SP }, /* addvl, addpl */
	{ 0xffa0f000, 0x04a05000, TO_GENERAL },	      /* rdvl */
	{ 0xff3fc000, 0x25208000, TO_GENERAL },	      /* cntp */
	{ 0xff38f800, 0x25288800, TO_GENERAL },	      /* incp and its kin */
	{ 0xff2ee000, 0x0520a000, TO_GENERAL },	      /* lasta, clasta */
};

static void decode_vector(struct a64_insn *insn)
{
	uint32_t word = insn->word;

	insn->reads = arm64_vector_bit(word >> 5) | arm64_vector_bit(word >> 16);
	insn->writes = arm64_vector_bit(word);
	for (const struct vector_class *class = vector_classes;
	     class < vector_classes + ARRAY_SIZE(vector_classes); class ++) {
		if ((word & class->mask) != class->value)
			continue;
		if (class->kind == TO_GENERAL || class->kind == TO_GENERAL_OR_SP) {
			insn->writes = 0;
			set_result(insn, class->kind == TO_GENERAL_OR_SP);
		}
		if (class->kind == FROM_GENERAL)
			insn->reads = register_bit(arm64_register(word, 5));
		if (class->kind == TO_FLAGS)
			insn->writes = FLAGS;
		insn->slow = class->kind == SLOW;
		return;
	}
}

static void decode_system(struct a64_insn *insn)
{
	uint32_t word = insn->word;

	if (word == ARM64_NOP)
		insn->form = ARM64_PADDING;
	else if ((word & 0xffffff3f) == 0xd503241f) /* bti; only with j may a jump land on it */
		insn->form = bits(word, 7, 7) ? ARM64_LANDING : ARM64_PADDING;
	else if ((word & 0xfffff0ff) == 0xd503305f)
		insn->monitor = MONITOR_CLEARED;
	else if ((word & 0xfffff2df) == 0xd503329f) /* dmb and dsb, unless for loads alone */
		insn->form = ARM64_FENCE;
	else if (bits(word, 21, 21))
		set_result(insn, false);
	else
		read_register(insn, 0);
	/* isb, wfe, and reading a system register such as the counter, but not the thread's. */
	insn->slow = word == 0xd5033fdf || word == 0xd503205f ||
		     (bits(word, 21, 21) && (word & ~0x1f) != 0xd53bd040);
}

static void branch_to(struct a64_insn *insn, enum arm64_form form, int64_t words)
{
	insn->form = form;
	insn->target = insn->address + ARM64_WIDTH * words;
}

static void decode_control(struct a64_insn *insn)
{
	uint32_t word = insn->word, opc = bits(word, 23, 21);

	if ((word & 0x7c000000) == 0x14000000) {
		branch_to(insn, bits(word, 31, 31) ? ARM64_CALL : ARM64_JUMP,
			  signed_bits(word, 25, 0));
	} else if ((word & 0x7c000000) == 0x34000000) {
		branch_to(insn, ARM64_BRANCH, signed_bits(word, bits(word, 25, 25) ? 18 : 23, 5));
		read_register(insn, 0);
	} else if ((word & 0xfe000000) == 0x54000000) {
		branch_to(insn, ARM64_BRANCH, signed_bits(word, 23, 5));
		insn->reads = FLAGS;
	} else if ((word & 0xfe000000) == 0xd6000000) {
		insn->form = !opc ? ARM64_JUMP : opc == 1 ? ARM64_CALL : ARM64_RETURN;
		insn->sum.base = arm64_register(word, 5);
	} else if ((word & 0xff000000) == 0xd4000000) {
		insn->form = opc ? ARM64_TRAP : ARM64_SYSCALL;
		insn->writes = BIT(0);
	} else if ((word & 0xff000000) == 0xd5000000) {
		decode_system(insn);
	}
	insn->writes |= insn->form == ARM64_CALL ? BIT(ARM64_LR) : 0;
}

bool arm64_decode(struct bytes bytes, struct a64_insn *insn)
{
	const struct linear none = { 0, 0, REGISTER_NONE, REGISTER_NONE };
	uint32_t word;

	if (bytes.size < ARM64_WIDTH || bytes.address % ARM64_WIDTH)
		return false;
	memcpy(&word, bytes.at, sizeof(word));
	*insn = (struct a64_insn){ word,
				   bytes.address,
				   .sum = none,
				   .advance = none,
				   .op = OP_NONE,
				   .result = REGISTER_NONE,
				   .second = REGISTER_NONE };
	if (arm64_decode_access(insn))
		insn->reads |= register_bit(insn->advance.index);
	else if ((word & 0x1c000000) == 0x10000000)
		decode_immediate(insn);
	else if ((word & 0x1c000000) == 0x14000000)
		decode_control(insn);
	else if ((word & 0x0e000000) == 0x0a000000)
		decode_registers(insn);
	else if (bits(word, 28, 25))
		decode_vector(insn);
	else if (!bits(word, 31, 31)) /* udf */
		insn->form = ARM64_TRAP;
	insn->reads |= register_bit(insn->sum.base) | register_bit(insn->sum.index);
	return true;
}

bool arm64_decode_at(const struct code_source *source, uint64_t address, struct a64_insn *insn)
{
	uint8_t buffer[ARM64_WIDTH];

	return source->read(source->ctx, address, buffer, sizeof(buffer)) == sizeof(buffer) &&
	       arm64_decode((struct bytes){ buffer, sizeof(buffer), address }, insn);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A key is an opcode with its one legacy prefix, REX.W, and from ModRM the reg field and whether
 * the operand is memory. The rest of REX, ModRM and SIB only chooses registers and an address.
 */
#include "arch/x86/opcode.h"

#define ESCAPE 0x0f
#define LONGEST_HEAD 6 /* prefix, REX, escape, opcode, ModRM and SIB */

/*
 * The one-byte opcodes, then those behind the escape.
 *   -  has no ModRM
 *   m  has one
 *   a  has one, and a key only with an address, as the register's number extends the opcode
 *   .  has no key: a prefix, an escape, or more than the key decides what it is
 */
/* clang-format off */
static const char opcodes[2][257] = { {
	"mmmm----mmmm---." "mmmm----mmmm----" "mmmm--.-mmmm--.-" "mmmm--.-mmmm--.-"
	"................" "----------------" "--.m....-m-m----" "----------------"
	"mmmmmmmmmmmm.m.." ".----------.----" "----------------" "----------------"
	"mm--..aa--------" "mmmm----aaaaaaaa" "----------------" ".-..--mm------mm"
}, {
	"aamm-------.-m-." "mmmmmmmmmm..mm.m" "........mmmmmmmm" "--------........"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmm-....mmmm"
	"----------------" "mmmmmmmmmmmmmmmm" "---mmm..---mmmam" "mmmmmmmmmmmmmmmm"
	"mmmmmmma--------" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm"
} };
/* clang-format on */

/* Of SIB and displacement. Arithmetic, since branches here would be mispredicted. */
static unsigned int address_bytes(unsigned int modrm, unsigned int sib)
{
	static const uint8_t displacement[4] = { 0, 1, 4, 0 };
	unsigned int mod = modrm >> 6, has_sib = (mod != 3) & ((modrm & 7) == 4);
	unsigned int base = (has_sib ? sib : modrm) & 7;

	return has_sib + displacement[mod] + 4 * ((mod == 0) & (base == 5));
}

struct opcode_key x86_64_opcode_key(const struct bytes *bytes)
{
	const uint8_t *at = bytes->at;
	unsigned int prefix = 0, rex, wide, escaped, opcode, modrm, in_register, has_modrm;
	char kind;

	if (bytes->size < LONGEST_HEAD)
		return (struct opcode_key){ 0 };
	if (*at == 0x66 || *at == 0xf2 || *at == 0xf3)
		prefix = *at++;
	rex = (*at & 0xf0) == 0x40;
	wide = rex & (*at >> 3);
	at += rex;
	escaped = *at == ESCAPE;
	at += escaped;
	opcode = at[0];
	modrm = at[1];
	in_register = modrm >= 0xc0;
	kind = opcodes[escaped][opcode];
	if (kind == '.' || (kind == 'a' && in_register))
		return (struct opcode_key){ 0 };
	has_modrm = kind != '-';
	return (struct opcode_key){
		.number = 1 + (prefix << 14 | wide << 13 | escaped << 12 | opcode << 4 |
			       has_modrm * (in_register << 3 | (modrm >> 3 & 7))),
		.own_bytes = rex + has_modrm * address_bytes(modrm, at[2]),
	};
}

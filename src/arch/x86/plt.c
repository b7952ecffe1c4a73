// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/x86/plt.h"

#include <elf.h>
#include <string.h>

#define STUB_BYTES 16
#define SHORT_STUB_BYTES 8

#define ENDBR "\xf3\x0f\x1e" /* and a fourth byte that tells 32-bit from 64-bit */
#define BND 0xf2
#define PUSH 0x68
#define JMP 0xe9
#define JMP_THROUGH "\xff\x25"
#define JMP_THROUGH_EBX "\xff\xa3" /* i386 keeps the address of the GOT there */
#define NOP 0x90
#define TRAP 0xcc
/* mold passes the number of the relocation in a register. */
#define MOV_TO_R11D "\x41\xbb"
#define MOV_TO_ECX 0xb9
#define LOAD_R11 "\x4c\x8b\x1d" /* lld's retpoline stubs */

/* Returns the size of the instructions that it recognised, or 0. */
static size_t decode(bool narrow, const uint8_t *code, struct plt_stub *stub)
{
	size_t at = memcmp(code, ENDBR, 3) ? 0 : 4;
	int32_t operand;

	if (code[at] == PUSH && (code[at + 5] == JMP || code[at + 5] == BND)) {
		memcpy(&operand, code + at + 1, sizeof(operand));
		stub->relocation = (uint32_t)operand / (narrow ? sizeof(Elf32_Rel) : 1);
		return at + 10;
	}
	if (!narrow && !memcmp(code, LOAD_R11, 3)) {
		memcpy(&operand, code + 3, sizeof(operand));
		stub->slot = stub->start + 7 + operand;
		return 12;
	}
	if (narrow && code[at] == MOV_TO_ECX) {
		memcpy(&operand, code + at + 1, sizeof(operand));
		stub->relocation = (uint32_t)operand / sizeof(Elf32_Rel);
		return at + 11;
	}
	at += !narrow && !memcmp(code + at, MOV_TO_R11D, 2) ? 6 : code[at] == BND;
	memcpy(&operand, code + at + 2, sizeof(operand));
	stub->from_got = narrow && !memcmp(code + at, JMP_THROUGH_EBX, 2);
	/* mold, which pads with traps, counts from another place than the dynamic segment names. */
	if (stub->from_got && code[at + 6] == TRAP)
		return 0;
	if (stub->from_got)
		stub->slot = operand;
	else if (!memcmp(code + at, JMP_THROUGH, 2))
		stub->slot = narrow ? (uint32_t)operand : stub->start + at + 6 + operand;
	return stub->slot ? at + 6 : 0;
}

int x86_plt_stub(const struct code_source *source, uint64_t section, uint64_t address,
		 struct plt_stub *stub)
{
	for (size_t size = SHORT_STUB_BYTES; size <= STUB_BYTES; size *= 2) {
		uint64_t start = address - (address - section) % size;
		uint8_t code[STUB_BYTES] = { 0 };
		size_t used;

		if (source->read(source->ctx, start, code, size) != (ssize_t)size)
			break;
		*stub = (struct plt_stub){ start, start + size };
		used = decode(source->machine == EM_386, code, stub);
		if (used && (size == STUB_BYTES ||
			     (used < size && (code[size - 1] == NOP || code[size - 1] == TRAP))))
			return 0;
	}
	return -ENOENT;
}

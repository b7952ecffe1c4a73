// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/plt.h"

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

void plt_init(struct plt *plt, const struct elffile *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	*plt = (struct plt){ .file = file };
	if (file->machine != EM_X86_64 && file->machine != EM_386)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf64_Shdr *section = elffile_section(file, names[i]);

		if (section)
			plt->regions[plt->count++] = section_region(section);
	}
}

/* Returns the size of the instructions that it recognised, or 0. */
static size_t decode(const struct elffile *file, const uint8_t *code, struct plt_stub *stub)
{
	size_t at = memcmp(code, ENDBR, 3) ? 0 : 4;
	int32_t operand;

	if (code[at] == PUSH && (code[at + 5] == JMP || code[at + 5] == BND)) {
		stub->position = load_number(code + at + 1, 4) *
				 (file->machine == EM_386 ? 1 : 3 * elffile_word_size(file));
		return at + 10;
	}
	at += code[at] == BND;
	operand = (int32_t)load_number(code + at + 2, 4);
	if (!memcmp(code + at, JMP_THROUGH, 2) && file->machine == EM_386)
		stub->slot = (uint32_t)operand;
	else if (!memcmp(code + at, JMP_THROUGH, 2))
		stub->slot = stub->start + at + 6 + operand;
	else if (!memcmp(code + at, JMP_THROUGH_EBX, 2) && file->machine == EM_386)
		stub->slot = elffile_dynamic(file, DT_PLTGOT) + operand;
	return stub->slot ? at + 6 : 0;
}

static int try_stub(const struct plt *plt, struct region region, uint64_t address, size_t size,
		    struct plt_stub *out)
{
	uint64_t at = (address - region.address) / size * size;
	struct plt_stub stub = { region.address + at, region.address + at + size };
	uint8_t code[STUB_BYTES] = { 0 };
	size_t used;

	if (elffile_read(plt->file, region.offset + at, code, size))
		return -ENOENT;
	used = decode(plt->file, code, &stub);
	if (!used || used >= size || (size == SHORT_STUB_BYTES && code[size - 1] != NOP))
		return -ENOENT;
	*out = stub;
	return 0;
}

int plt_find(const struct plt *plt, uint64_t address, struct plt_stub *stub)
{
	for (size_t i = 0; i < plt->count; i++) {
		if (address - plt->regions[i].address >= plt->regions[i].size)
			continue;
		if (!try_stub(plt, plt->regions[i], address, SHORT_STUB_BYTES, stub))
			return 0;
		return try_stub(plt, plt->regions[i], address, STUB_BYTES, stub);
	}
	return -ENOENT;
}

int plt_callee(const struct plt *plt, const struct plt_stub *stub, struct relocation *callee)
{
	if (stub->slot)
		return relocation_at(plt->file, stub->slot, callee);
	return relocation_of_plt(plt->file, stub->position, callee);
}

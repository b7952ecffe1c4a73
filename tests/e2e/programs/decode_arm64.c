// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Reads arm64 code, as one function, and prints a line for each instruction.
 * Usage: decode_arm64 operations|samples
 */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/code.h"
#include "arch/isa.h"

static uint8_t text[16 << 20];
static const uint64_t base = 0x10000000;
static uint64_t size;

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	*start = base;
	*end = base + size;
	return address - base < size ? 0 : -ENOENT;
}

static ssize_t read_text(void *ctx, uint64_t address, void *buf, size_t wanted)
{
	if (address - base >= size)
		return -EFAULT;
	wanted = MIN(wanted, size - (address - base));
	memcpy(buf, text + (address - base), wanted);
	return (ssize_t)wanted;
}

static const struct code_source source = { EM_AARCH64, find_function, read_text };

/* Register n holds a number that no other one does, with a tag and a negative low half. */
static uint64_t value_of(uint8_t reg)
{
	return reg == RECIPE_NO_REGISTER ? 0 : 0x0500000180000000 + 0x100001ULL * reg * (reg + 3);
}

static long long address_of(const struct recipe *recipe, uint64_t ip)
{
	if (!(recipe->flags & RECIPE_VALID))
		return -1;
	return (long long)recipe_address(recipe, value_of(recipe->base), value_of(recipe->index),
					 ip);
}

static void print_operation(uint64_t ip)
{
	const struct bytes bytes = { text + (ip - base), 4, ip };
	struct recipe after = { 0 };
	struct operation operation;
	struct effect effect;

	if (isa_arm64.operation(&isa_arm64, bytes, &operation) ||
	    isa_arm64.effect(&isa_arm64, bytes, &effect))
		abort();
	isa_arm64.recipe(&isa_arm64, bytes, false, &after);
	printf("%d %d %d %lld %lld %u %lld\n", effect.op, effect.size, effect.locked == LOCKED_YES,
	       address_of(&operation.recipe, ip), address_of(&after, ip + 4),
	       (uint32_t)operation.writes, (long long)operation.target);
}

static void print_sample(struct code *code, uint64_t ip)
{
	struct probe probe = code_probe(code, ip);
	struct recipe recipe = code_recipe(code, ip);

	printf("%d %d %d %d %d\n", !!(recipe.flags & RECIPE_VALID),
	       !!(recipe.flags & RECIPE_UPDATE),
	       probe.flags & PROBE_VALID ? (int)(ip + probe.offset - base) / 4 : -1,
	       !!(probe.flags & PROBE_CHASE), probe.siblings[0].displacement);
}

int main(int argc, char **argv)
{
	struct code *code;

	if (argc != 2 || code_new(&source, &code))
		return 2;
	size = fread(text, 4, sizeof(text) / 4, stdin) * 4;
	for (uint64_t ip = base; ip < base + size; ip += 4) {
		if (!strcmp(argv[1], "operations"))
			print_operation(ip);
		else
			print_sample(code, ip);
	}
	code_free(code);
	return 0;
}

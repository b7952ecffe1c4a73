// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Any bytes as machine code: the first picks the architecture and the size of the functions. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "arch/code.h"

#define BASE 0x1000
#define MAX_CODE 512

struct image {
	const uint8_t *bytes;
	size_t size, function_size;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	const struct image *image = ctx;

	*start = address - (address - BASE) % image->function_size;
	*end = *start + image->function_size;
	return address - BASE < image->size ? 0 : -ENOENT;
}

static ssize_t read_image(void *ctx, uint64_t address, void *buf, size_t size)
{
	const struct image *image = ctx;

	if (address - BASE >= image->size)
		return -EFAULT;
	size = MIN(size, image->size - (address - BASE));
	memcpy(buf, image->bytes + (address - BASE), size);
	return (ssize_t)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image;
	struct code *code;

	if (!size)
		return 0;
	image = (struct image){ data + 1, MIN(size - 1, MAX_CODE), data[0] / 2 + 1 };
	if (code_new(&(struct code_source){ data[0] % 2 ? EM_386 : EM_X86_64, find_function,
					    read_image, &image },
		     &code))
		return 0;
	for (uint64_t ip = BASE; ip <= BASE + image.size; ip++) {
		struct instruction instruction;
		struct recipe recipe;
		struct blame blame;

		code_blame(code, ip, IP_AFTER);
		recipe = code_recipe(code, ip);
		blame = code_blame(code, ip, IP_AFTER);
		/* A recipe describes the instruction that is blamed, by its own bytes. */
		if ((recipe.flags & RECIPE_VALID) &&
		    (blame.address != ip + recipe.code_start || blame.op == OP_NONE ||
		     memcmp(recipe.code, image.bytes + (blame.address - BASE), recipe.code_size)))
			abort();
		if (code_probe(code, ip).sibling_count > PROBE_SIBLINGS)
			abort();
		code_blame(code, ip, IP_FAULT);
		code_disassemble(code, code_rewind(code, ip, 2), &instruction);
	}
	code_free(code);
	return 0;
}

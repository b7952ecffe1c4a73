// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Any bytes as one function of arm64 code, with its jump tables. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "arch/code.h"
#include "arch/unwind.h"

#define BASE 0x10000
#define MAX_CODE 256
#define WIDTH 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	const struct bytes *image = ctx;

	*start = BASE;
	*end = BASE + image->size;
	return address - BASE < image->size ? 0 : -ENOENT;
}

static ssize_t read_image(void *ctx, uint64_t address, void *buf, size_t size)
{
	const struct bytes *image = ctx;

	if (address - BASE >= image->size)
		return -EFAULT;
	size = MIN(size, image->size - (address - BASE));
	memcpy(buf, image->at + (address - BASE), size);
	return (ssize_t)size;
}

static bool is_exclusive(const struct bytes *image, uint64_t address, bool loads)
{
	uint32_t word = 0;

	read_image((void *)image, address, &word, sizeof(word));
	return (word & 0x3fe00000) == (loads ? 0x08400000 : 0x08000000);
}

static void check_sample(struct code *code, const struct bytes *image, uint64_t ip)
{
	struct blame blame = code_blame(code, ip, IP_AFTER);
	struct recipe recipe = code_recipe(code, ip);
	struct probe probe = code_probe(code, ip);
	uint64_t probed = ip + probe.offset;

	if (recipe.flags & RECIPE_VALID &&
	    (blame.address != ip - WIDTH || blame.op == OP_NONE ||
	     memcmp(recipe.code, image->at + (blame.address - BASE), WIDTH)))
		abort();
	if (probe.flags & PROBE_VALID && (probed % WIDTH || is_exclusive(image, probed, true) ||
					  is_exclusive(image, probed, false) ||
					  (is_exclusive(image, probed - WIDTH, true) &&
					   is_exclusive(image, probed + WIDTH, false))))
		abort();
	code_blame(code, ip, IP_FAULT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes image = { data, MIN(size, MAX_CODE), BASE };
	const struct code_source source = { EM_AARCH64, find_function, read_image, &image };
	struct unwind_row rows[MAX_CODE / WIDTH];
	struct instruction instruction;
	struct steps steps = { 0 };
	struct code *code;

	if (code_new(&source, &code))
		return 0;
	for (uint64_t ip = BASE; ip <= BASE + image.size; ip += WIDTH) {
		struct plt_stub stub;

		check_sample(code, &image, ip);
		if (!code_plt_stub(&source, BASE, ip, &stub) && (ip < stub.start || ip >= stub.end))
			abort();
	}
	unwind_arm64.infer_rows(image, rows, image.size / WIDTH);
	/* A recording may name any byte. */
	check_sample(code, &image, BASE + size / 2);
	code_disassemble(code, BASE, &instruction);
	code_steps(code, BASE, BASE + image.size, &steps);
	free(steps.at);
	code_free(code);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Blame and recipes, on machine code written out byte by byte. */
#include "unit.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "arch/code.h"

#define BASE 0x401000
#define COLD (BASE + 0x100) /* a second function */
#define DATA (BASE + 0x200)
#define CODE(bytes) bytes, sizeof(bytes) - 1

/* The words of struct pt_regs. */
enum { R15, R14, R13, R12, BP, BX, R11, R10, R9, R8, AX, CX, DX, SI, DI, SP = 19, NO = 0xff };

struct image {
	uint8_t *bytes;
	size_t size, function_size, cold_size;
	size_t bytes_read;
	struct code *code;
};

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct image *image = ctx;
	bool cold = address - COLD < image->cold_size;

	*start = cold ? COLD : BASE;
	*end = *start + (cold ? image->cold_size : image->function_size);
	return address >= *start && address < *end ? 0 : -ENOENT;
}

static ssize_t read_image(void *ctx, uint64_t address, void *buf, size_t size)
{
	struct image *image = ctx;

	if (address - BASE >= image->size)
		return -EFAULT;
	size = MIN(size, image->size - (address - BASE));
	memcpy(buf, image->bytes + (address - BASE), size);
	image->bytes_read += size;
	return size;
}

/* One function: these bytes, then a return. */
static struct image *load(unsigned int machine, const void *bytes, size_t size)
{
	struct image *image = calloc(1, sizeof(*image));
	struct code_source source = { machine, find_function, read_image, image };

	assert_non_null(image);
	image->size = size + 0x400;
	image->function_size = size + 1;
	image->bytes = calloc(image->size, 1);
	assert_non_null(image->bytes);
	memcpy(image->bytes, bytes, size);
	image->bytes[size] = 0xc3;
	assert_int_equal(code_new(&source, &image->code), 0);
	return image;
}

static void unload(struct image *image)
{
	code_free(image->code);
	free(image->bytes);
	free(image);
}

static bool has_address(struct image *image, uint64_t offset)
{
	return code_recipe(image->code, BASE + offset).flags & RECIPE_VALID;
}

static void blames_the_instruction_before(void **state)
{
	static const struct {
		const char *bytes;
		size_t length;
		uint8_t op, size;
		bool locked;
	} cases[] = {
		{ CODE("\x48\x8b\x07"), OP_LOAD, 8 },		      /* mov (%rdi),%rax */
		{ CODE("\x88\x07"), OP_STORE, 1 },		      /* mov %al,(%rdi) */
		{ CODE("\x01\x07"), OP_LOAD_STORE, 4 },		      /* add %eax,(%rdi) */
		{ CODE("\x39\x07"), OP_LOAD, 4 },		      /* cmp %eax,(%rdi) */
		{ CODE("\xf0\xff\x07"), OP_LOAD_STORE, 4, true },     /* lock incl */
		{ CODE("\x87\x07"), OP_LOAD_STORE, 4, true },	      /* xchg %eax,(%rdi) */
		{ CODE("\xf0\x0f\xb1\x0f"), OP_LOAD_STORE, 4, true }, /* lock cmpxchg */
		{ CODE("\x87\xd1"), OP_NONE },			      /* xchg %edx,%ecx */
		{ CODE("\x48\x8d\x47\x08"), OP_NONE },		      /* lea */
		{ CODE("\x55"), OP_STORE, 8 },			      /* push */
		{ CODE("\x5d"), OP_LOAD, 8 },			      /* pop */
		{ CODE("\xff\x37"), OP_LOAD_STORE, 8 },		      /* push (%rdi) */
		{ CODE("\x0f\x18\x0f"), OP_PREFETCH, 1 },	      /* prefetcht0 */
		{ CODE("\x0f\x0d\x0f"), OP_PREFETCH, 1 },	      /* prefetchw */
		{ CODE("\xc5\xfe\x7f\x07"), OP_STORE, 32 },	      /* vmovdqu */
		{ CODE("\x62\xf1\x7f\x49\x7f\x07"), OP_STORE },	      /* masked vmovdqu8 */
		{ CODE("\xc4\xe2\x6d\x90\x04\x8f"), OP_LOAD },	      /* vpgatherdd */
		{ CODE("\x62\xf2\x7d\x49\xa0\x04\x8f"), OP_STORE },   /* vpscatterdd */
		{ CODE("\xf3\xa4"), OP_LOAD_STORE, 1 },		      /* rep movsb */
		{ CODE("\xf3\x90"), OP_NONE },			      /* pause */
		{ CODE("\x0f\xae\x3f"), OP_OTHER, 64 },		      /* clflush */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct image *image = load(EM_X86_64, cases[i].bytes, cases[i].length);
		struct blame blame = code_blame(image->code, BASE + cases[i].length, IP_AFTER);

		assert_int_equal(blame.address, BASE);
		assert_int_equal(i << 8 | blame.op, i << 8 | cases[i].op);
		assert_int_equal(i << 8 | blame.size, i << 8 | cases[i].size);
		assert_int_equal(blame.locked, cases[i].locked ? LOCKED_YES : LOCKED_NO);
		unload(image);
	}
}

static void blames_no_memory_after_a_transfer(void **state)
{
	static const struct {
		const char *bytes;
		size_t length;
	} cases[] = {
		{ CODE("") },	      { CODE("\xff\x17") },
		{ CODE("\xff\x27") }, { CODE("\xc3") },
		{ CODE("\xf3\xc3") }, { CODE("\x74\x10") },
		{ CODE("\x0f\x05") }, { CODE("\x0f\x1f\x44\x00\x00") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct image *image = load(EM_X86_64, cases[i].bytes, cases[i].length);
		struct blame blame = code_blame(image->code, BASE + cases[i].length, IP_AFTER);

		assert_int_equal(blame.address, BASE + cases[i].length);
		assert_int_equal(blame.op, OP_NONE);
		assert_false(has_address(image, cases[i].length));
		unload(image);
	}
}

static void faults_and_repeats_stay_in_place(void **state)
{
	/* mov (%rdi),%eax; rep stosq; mov %eax,(%rdi) */
	struct image *image = load(EM_X86_64, CODE("\x8b\x07\xf3\x48\xab\x89\x07"));
	struct recipe recipe = code_recipe(image->code, BASE + 2);

	assert_int_equal(code_blame(image->code, BASE + 2, IP_AFTER).address, BASE + 2);
	assert_int_equal(code_blame(image->code, BASE + 2, IP_AFTER).op, OP_STORE);
	assert_int_equal(recipe.flags, RECIPE_VALID);
	assert_int_equal(recipe.base, DI);
	assert_int_equal(recipe.code_start, 0);
	assert_int_equal(recipe.code_size, 3);
	assert_int_equal(code_blame(image->code, BASE, IP_AFTER).op, OP_NONE);
	assert_int_equal(code_blame(image->code, BASE, IP_FAULT).op, OP_LOAD);
	assert_int_equal(code_blame(image->code, BASE + 5, IP_FAULT).address, BASE + 5);
	unload(image);
}

static void what_cannot_be_decoded_is_other(void **state)
{
	/* The immediate of the first looks like a load; 0x06 is no instruction. */
	struct image *image = load(EM_X86_64, CODE("\xb8\x00\x00\x8b\x07\x06"));
	struct code_source arm = { EM_ARM };
	struct code *code;

	assert_int_equal(code_blame(image->code, BASE + 5, IP_AFTER).op, OP_NONE);
	assert_int_equal(code_blame(image->code, BASE + 3, IP_AFTER).op, OP_OTHER);
	assert_int_equal(code_blame(image->code, BASE + 6, IP_AFTER).op, OP_OTHER);
	assert_int_equal(code_blame(image->code, DATA, IP_AFTER).op, OP_OTHER);
	assert_int_equal(code_blame(image->code, 16, IP_FAULT).op, OP_OTHER);
	assert_int_equal(code_new(&arm, &code), -ENOTSUP);
	unload(image);
}

static void a_load_that_is_written_back_is_an_update(void **state)
{
	static const struct {
		const char *bytes;
		size_t length, load_length;
		bool updates;
	} cases[] = {
		{ CODE("\x8b\x07\xff\xc0\x89\x07"), 2, true },		   /* (%rdi), inc, (%rdi) */
		{ CODE("\x8b\x07\xf0\x0f\xb1\x0f"), 2, true },		   /* then lock cmpxchg */
		{ CODE("\x8b\x05\x16\0\0\0\x89\x05\x10\0\0\0"), 6, true }, /* one global */
		{ CODE("\x8b\x05\x16\0\0\0\x89\x05\x16\0\0\0"), 6 },	   /* two globals */
		{ CODE("\x8b\x07\x89\x47\x04"), 2 },			   /* stored next to it */
		{ CODE("\x8b\x07\x8b\x0f"), 2 },			   /* loaded again */
		{ CODE("\x8b\x07\x48\xff\xc7\x89\x07"), 2 },		   /* %rdi moves on */
		{ CODE("\x8b\x07\x74\x02\x89\x07"), 2 },		   /* je over the store */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct image *image = load(EM_X86_64, cases[i].bytes, cases[i].length);
		struct recipe recipe = code_recipe(image->code, BASE + cases[i].load_length);

		assert_int_equal(recipe.flags & (RECIPE_VALID | RECIPE_UPDATE),
				 RECIPE_VALID | (cases[i].updates ? RECIPE_UPDATE : 0));
		unload(image);
	}
}

static void recipes_name_the_registers(void **state)
{
	static const struct {
		unsigned int machine;
		const char *bytes;
		size_t length;
		struct recipe recipe;
	} cases[] = {
		{ EM_X86_64, CODE("\x8b\x47\xf8"), { -8, DI, NO, 0, 0, 4 } },
		{ EM_X86_64, CODE("\x4b\x89\x44\xe7\x10"), { 16, R15, R12, 3, 0, 8 } },
		{ EM_X86_64, CODE("\x8b\x04\x8d\x00\x10\0\0"), { 0x1000, NO, CX, 2, 0, 4 } },
		{ EM_X86_64, CODE("\xff\x05\x20\0\0\0"), { 32, NO, NO, 0, RECIPE_FROM_IP, 4 } },
		{ EM_X86_64,
		  CODE("\x64\xff\x04\x25\xfc\xff\xff\xff"),
		  { -4, NO, NO, 0, RECIPE_FS, 4 } },
		{ EM_X86_64, CODE("\x67\x8b\x03"), { 0, BX, NO, 0, RECIPE_ADDR32, 4 } },
		{ EM_X86_64, CODE("\x0f\xba\x2e\x03"), { 0, SI, NO, 0, 0, 4 } },
		{ EM_X86_64, CODE("\x55"), { 0, SP, NO, 0, 0, 8 } },
		{ EM_X86_64, CODE("\x5d"), { -8, SP, NO, 0, 0, 8 } },
		{ EM_386, CODE("\x8b\x44\x55\x04"), { 4, BP, DX, 1, RECIPE_ADDR32, 4 } },
		{ EM_386, CODE("\x5d"), { -4, SP, NO, 0, RECIPE_ADDR32, 4 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct image *image = load(cases[i].machine, cases[i].bytes, cases[i].length);
		struct recipe recipe = code_recipe(image->code, BASE + cases[i].length);
		struct recipe expected = cases[i].recipe;

		expected.flags |= RECIPE_VALID;
		expected.code_size = cases[i].length;
		expected.code_start = -(int)cases[i].length;
		memcpy(expected.code, cases[i].bytes, cases[i].length);
		assert_memory_equal(&recipe, &expected, sizeof(recipe));
		unload(image);
	}
}

static void addresses_are_never_guessed(void **state)
{
	static const struct {
		const char *bytes;
		size_t length;
	} cases[] = {
		{ CODE("\x48\x8b\x00") },	      /* mov (%rax),%rax */
		{ CODE("\x8a\x24\xc7") },	      /* mov (%rdi,%rax,8),%ah */
		{ CODE("\xf0\x0f\xb1\x08") },	      /* lock cmpxchg %ecx,(%rax) */
		{ CODE("\x48\xf7\x22") },	      /* mulq (%rdx) */
		{ CODE("\x65\x8b\x07") },	      /* mov %gs:(%rdi),%eax */
		{ CODE("\xc4\xe2\x6d\x90\x04\x8f") }, /* vpgatherdd */
		{ CODE("\x0f\xab\x07") },	      /* bts %eax,(%rdi) */
		{ CODE("\xf3\xaa") },		      /* rep stosb, finished */
		{ CODE("\xae") },		      /* scasb */
		{ CODE("\xd7") },		      /* xlat */
		{ CODE("\xc9") },		      /* leave */
		{ CODE("\x9c") },		      /* pushf */
		{ CODE("\x5c") },		      /* pop %rsp */
		{ CODE("\xff\x37") },		      /* push (%rdi) */
		{ CODE("\x48\x8d\x07") },	      /* lea */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct image *image = load(EM_X86_64, cases[i].bytes, cases[i].length);

		assert_int_equal(i << 8 | has_address(image, cases[i].length), i << 8);
		unload(image);
	}
}

#define TWO_LOADS "\x8b\x07\x8b\x06"

/* Each function starts with two loads, and has another way to the second. */
static void assert_second_load_is_a_target(struct image *image)
{
	assert_false(has_address(image, 2));
	assert_true(has_address(image, 4));
	unload(image);
}

static void branch_targets_are_in_doubt(void **state)
{
	const int32_t offsets[] = { COLD - DATA, BASE + 2 - DATA };
	const uint64_t pointers[] = { BASE, BASE + 2 };
	struct image *image;

	assert_second_load_is_a_target(load(EM_X86_64, CODE(TWO_LOADS "\x75\xfc")));

	/* lea DATA(%rip),%rdx; movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax */
	image = load(EM_X86_64, CODE(TWO_LOADS "\x48\x8d\x15\xf5\x01\0\0\x48\x63\x04\x82"
					       "\x48\x01\xd0\xff\xe0"));
	memcpy(image->bytes + (DATA - BASE), offsets, sizeof(offsets));
	image->cold_size = 2;
	assert_second_load_is_a_target(image);

	/* jmp *DATA(,%rax,8) */
	image = load(EM_X86_64, CODE(TWO_LOADS "\xff\x24\xc5\x00\x12\x40\x00"));
	memcpy(image->bytes + (DATA - BASE), pointers, sizeof(pointers));
	assert_second_load_is_a_target(image);

	/* jne COLD, which jumps back */
	image = load(EM_X86_64, CODE(TWO_LOADS "\x0f\x85\xf6\0\0\0"));
	memcpy(image->bytes + (COLD - BASE), "\xe9\xfd\xfe\xff\xff", image->cold_size = 5);
	assert_second_load_is_a_target(image);

	image = load(EM_X86_64, CODE("\x8b\x07\xf3\x0f\x1e\xfa")); /* endbr64 */
	assert_false(has_address(image, 2));
	unload(image);
}

static void a_jump_to_anywhere_puts_all_in_doubt(void **state)
{
	struct image *computed = load(EM_X86_64, CODE(TWO_LOADS "\xff\xe0"));
	struct image *tail_call = load(EM_X86_64, CODE(TWO_LOADS "\x5d\xff\xe0"));

	assert_false(has_address(computed, 2));
	assert_int_equal(code_blame(computed->code, BASE + 2, IP_AFTER).op, OP_LOAD);
	assert_true(has_address(tail_call, 2));
	unload(computed);
	unload(tail_call);
}

static void without_a_way_out_only_loops_are_trusted(void **state)
{
	/* Two loads, then two more in an endless loop. */
	struct image *image = load(EM_X86_64, CODE(TWO_LOADS TWO_LOADS "\xeb\xfa"));

	image->function_size--;
	assert_false(has_address(image, 2));
	assert_true(has_address(image, 6));
	assert_true(has_address(image, 8));
	unload(image);

	/* Cleanup code: two loads, a call, a jump back to share it, and a last call. */
	image = load(EM_X86_64, CODE(TWO_LOADS "\xff\xd0\x74\xf8\xff\xd0"));
	image->function_size--;
	assert_false(has_address(image, 2));
	unload(image);
}

static void a_large_thunk_is_not_searched(void **state)
{
	/* jmp COLD, which as in the kernel is mostly padding */
	struct image *image = load(EM_X86_64, CODE(TWO_LOADS "\xe9\xf7\0\0\0"));

	image->cold_size = 1000000;
	assert_true(has_address(image, 2));
	assert_in_range(image->bytes_read, 1, 100);
	unload(image);
}

static void a_huge_function_is_read_once_and_within_limits(void **state)
{
	const size_t size = 36 << 20, far = 12 << 20;
	uint8_t *bytes = malloc(size);
	struct image *image;

	assert_non_null(bytes);
	for (size_t i = 0; i < size; i += 6)
		memcpy(bytes + i, (uint8_t[]){ 0x8b, 0x87, 0, 0, 0x89, 0x07 }, 6);
	image = load(EM_X86_64, bytes, size);
	free(bytes);
	assert_int_equal(code_blame(image->code, BASE + 600, IP_AFTER).op, OP_LOAD);
	assert_in_range(image->bytes_read, 64, 100);
	assert_int_equal(code_blame(image->code, BASE + size, IP_AFTER).op, OP_OTHER);
	for (size_t at = far; at; at -= 6 << 10) {
		assert_int_equal(code_rewind(image->code, BASE + at, 1), BASE + at - 6);
		assert_int_equal(code_blame(image->code, BASE + at, IP_AFTER).address,
				 BASE + at - 6);
	}
	assert_false(has_address(image, far));
	assert_in_range(image->bytes_read, far, far + far / 25);
	unload(image);
}

/* These bytes decode as well from an even address as from an odd one, until the last five. */
static void a_recipe_corrects_a_run_up(void **state)
{
	uint8_t bytes[101];
	struct image *image;

	/* add eax, [rbx], many times; push 0x7899090, which ends like mov [rdi], eax */
	memset(bytes, 0x03, 96);
	memcpy(bytes + 96, (uint8_t[]){ 0x68, 0x90, 0x90, 0x89, 0x07 }, 5);
	image = load(EM_X86_64, bytes, sizeof(bytes));
	assert_int_equal(code_blame(image->code, BASE + 101, IP_AFTER).address, BASE + 99);
	code_recipe(image->code, BASE + 101);
	assert_int_equal(code_blame(image->code, BASE + 101, IP_AFTER).address, BASE + 96);
	unload(image);
}

/* An agent that runs for months forgets addresses, and meets them again. */
static void decoding_never_runs_out(void **state)
{
	const size_t size = 2 << 20;
	uint8_t *bytes = malloc(size);
	struct image *image;

	assert_non_null(bytes);
	for (size_t i = 0; i < size; i += 8)
		memcpy(bytes + i, (uint8_t[]){ 0x48, 0x8b, 0x84, 0x24, 0, 0, 0, 0 }, 8);
	image = load(EM_X86_64, bytes, size);
	free(bytes);
	for (size_t at = 8; image->bytes_read < 130 << 20; at = at % size + 8)
		assert_int_equal(code_blame(image->code, BASE + at, IP_AFTER).op, OP_LOAD);
	unload(image);
}

static void disassembles(void **state)
{
	struct image *image = load(EM_X86_64, CODE("\x48\x8b\x44\xf7\x08\x75\xf9\x06"));
	struct instruction instruction;

	assert_int_equal(code_disassemble(image->code, BASE, &instruction), 0);
	assert_string_equal(instruction.text, "mov rax, [rdi+rsi*8+0x8]");
	assert_int_equal(code_disassemble(image->code, BASE + 5, &instruction), 0);
	assert_int_equal(instruction.target, BASE);
	assert_int_equal(code_disassemble(image->code, BASE + 7, &instruction), 0);
	assert_string_equal(instruction.text, ".byte 0x06");
	assert_int_equal(code_disassemble(image->code, 16, &instruction), -ENOENT);
	assert_int_equal(code_rewind(image->code, BASE + 7, 1), BASE + 5);
	assert_int_equal(code_rewind(image->code, BASE + 7, 9), BASE);
	unload(image);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blames_the_instruction_before),
		cmocka_unit_test(blames_no_memory_after_a_transfer),
		cmocka_unit_test(faults_and_repeats_stay_in_place),
		cmocka_unit_test(what_cannot_be_decoded_is_other),
		cmocka_unit_test(a_load_that_is_written_back_is_an_update),
		cmocka_unit_test(recipes_name_the_registers),
		cmocka_unit_test(addresses_are_never_guessed),
		cmocka_unit_test(branch_targets_are_in_doubt),
		cmocka_unit_test(a_jump_to_anywhere_puts_all_in_doubt),
		cmocka_unit_test(without_a_way_out_only_loops_are_trusted),
		cmocka_unit_test(a_large_thunk_is_not_searched),
		cmocka_unit_test(a_huge_function_is_read_once_and_within_limits),
		cmocka_unit_test(a_recipe_corrects_a_run_up),
		cmocka_unit_test(decoding_never_runs_out),
		cmocka_unit_test(disassembles),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

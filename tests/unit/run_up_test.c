// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Blame found by a short run-up equals blame found from the function's start, on real code. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "arch/code.h"
#include "symbolize/binary.h"
#include "unit.h"

static int function_of(void *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	return binary_function(binary, address, start, end);
}

static ssize_t read_of(void *binary, uint64_t address, void *buf, size_t size)
{
	return binary_read(binary, address, buf, size);
}

struct score {
	size_t compared, differing;
};

static void compare_function(struct binary *binary, uint64_t start, uint64_t end,
			     struct score *score)
{
	const struct code_source source = { EM_X86_64, function_of, read_of, binary };
	struct code *swept;
	struct instruction instruction;

	assert_int_equal(code_new(&source, &swept), 0);
	for (uint64_t ip = start; ip < end && !code_disassemble(swept, ip, &instruction);
	     ip += instruction.size) {
		struct recipe expected = code_recipe(swept, ip);
		struct code *nearby;
		struct blame got;

		/* A decoder that had seen the instruction before would start there. */
		assert_int_equal(code_new(&source, &nearby), 0);
		got = code_blame(nearby, ip, IP_AFTER);
		code_free(nearby);
		score->compared++;
		score->differing += got.address != ip + expected.code_start;
	}
	code_free(swept);
}

static void a_run_up_agrees_with_the_sweep(void **path)
{
	uint64_t at, last, start, end;
	struct score score = { 0 };
	struct binary *binary;

	assert_int_equal(binary_new(open(*path, O_RDONLY | O_CLOEXEC),
				    &(struct binary_origin){ .path = *path }, &binary),
			 0);
	assert_int_equal(binary_extent(binary, &at, &last), 0);
	while (at < last) {
		if (binary_function(binary, at, &start, &end)) {
			at += 16;
			continue;
		}
		compare_function(binary, start, end, &score);
		at = end;
	}
	printf("%s: %zu of %zu instructions differ\n", (char *)*path, score.differing,
	       score.compared);
	assert_true(score.compared > 100000);
	assert_true(score.differing * 10000 <= score.compared);
	binary_free(binary);
}

/* Takes the C library, or any file given. */
int main(int argc, char **argv)
{
	Dl_info libc = { 0 };
	int found = dladdr(stdout, &libc);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(a_run_up_agrees_with_the_sweep,
					  argc > 1 ? argv[1] : (char *)libc.dli_fname),
	};

	return found ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the ticks of the self-test mean, and the rule for a CPU that stops on a waiting load. */
#include <elf.h>
#include <string.h>

#include "unit.h"

#include "arch/code.h"
#include "collect/bpf/skid.h"

#define START 0x1000
#define WIDTH 4

static const uint32_t loop[] = {
	0xf9400400, /* ldr x0, [x0, #8] */
	0xf1000421, /* subs x1, x1, #1 */
	0x54ffffc1, /* b.ne to the load */
	0xd65f03c0, /* ret */
};

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	*start = START;
	*end = START + sizeof(loop);
	return 0;
}

static ssize_t read_code(void *ctx, uint64_t address, void *buf, size_t size)
{
	if (address - START >= sizeof(loop))
		return -ENOENT;
	size = MIN(size, START + sizeof(loop) - address);
	memcpy(buf, (const char *)loop + (address - START), size);
	return (ssize_t)size;
}

static void only_a_majority_tells(void **state)
{
	assert_int_equal(skid_verdict(&(struct skid){ 40, 20, 4 }), IP_ON);
	assert_int_equal(skid_verdict(&(struct skid){ 20, 40, 4 }), IP_AFTER);
	assert_int_equal(skid_verdict(&(struct skid){ 30, 4, 30 }), IP_AS_IS);
	assert_int_equal(skid_verdict(&(struct skid){ 0, 0, 64 }), IP_AS_IS);
	assert_int_equal(skid_verdict(&(struct skid){ 5, 0, 0 }), IP_AS_IS);
}

static void the_instruction_at_the_ip_is_blamed_and_probed(void **state)
{
	const struct code_source source = { EM_AARCH64, find_function, read_code };
	struct recipe recipe;
	struct probe probe;
	struct code *code;

	assert_int_equal(code_new(&source, &code), 0);
	assert_int_equal(code_blame(code, START, IP_ON).op, OP_LOAD);
	assert_int_equal(code_blame(code, START + WIDTH, IP_ON).op, OP_NONE);

	recipe = code_recipe_on(code, START);
	assert_true(recipe.flags & RECIPE_VALID);
	assert_int_equal(recipe_address(&recipe, 0x5000, 0, START), 0x5008);
	assert_int_equal(recipe.code_start, 0);
	assert_memory_equal(recipe.code, loop, WIDTH);
	assert_false(code_recipe_on(code, START + WIDTH).flags & RECIPE_VALID);

	for (int offset = 0; offset <= 2 * WIDTH; offset += WIDTH) {
		probe = code_probe_on(code, START + offset);
		assert_true(probe.flags & PROBE_VALID);
		assert_int_equal(probe.offset, -offset);
		assert_int_equal(!!(probe.flags & PROBE_BLAMED), !offset);
	}
	code_free(code);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_majority_tells),
		cmocka_unit_test(the_instruction_at_the_ip_is_blamed_and_probed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

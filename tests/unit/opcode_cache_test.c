// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What is remembered for a key holds for every instruction with that key. */
#include "unit.h"

#include <string.h>

#include "arch/opcode_cache.h"

static void compare(struct opcode_cache *cache, const uint8_t *code, size_t size)
{
	const struct bytes bytes = { code, size };
	struct effect decoded = { 0 }, got = { 0 };
	int expected = isa_x86_64.effect(&isa_x86_64, bytes, &decoded);

	if (opcode_cache_effect(cache, &isa_x86_64, &bytes, &got) != expected ||
	    got.length != decoded.length || got.kind != decoded.kind || got.op != decoded.op ||
	    got.locked != decoded.locked || got.size != decoded.size ||
	    opcode_cache_length(cache, &isa_x86_64, &bytes) != decoded.length) {
		print_error("%02x %02x %02x %02x %02x %02x, %zu bytes\n", code[0], code[1], code[2],
			    code[3], code[4], code[5], size);
		_fail(__FILE__, __LINE__);
	}
}

static void compare_opcode(struct opcode_cache *cache, uint8_t prefix, unsigned int opcode)
{
	static const uint8_t rexes[] = { 0, 0x48, 0x47, 0x4f };

	for (size_t rex = 0; rex < ARRAY_SIZE(rexes); rex++) {
		uint8_t code[2 * MAX_INSTRUCTION_BYTES] = { prefix }, *at = code + !!prefix;

		if (rexes[rex])
			*at++ = rexes[rex];
		if (opcode > UINT8_MAX)
			*at++ = 0x0f;
		at[0] = opcode;
		for (unsigned int modrm = 0; modrm <= UINT8_MAX; modrm++) {
			at[1] = modrm;
			at[2] = rex % 2 ? 0x25 : 0x24; /* a SIB without a base, or with one */
			if (isa_x86_64.opcode_key(&(struct bytes){ code, sizeof(code) }).number)
				compare(cache, code, sizeof(code));
		}
	}
}

static void every_opcode_and_modrm_agrees_with_the_decoder(void **state)
{
	static const uint8_t prefixes[] = { 0, 0x66, 0xf2, 0xf3 };
	struct opcode_cache cache = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		for (unsigned int opcode = 0; opcode < 512; opcode++)
			compare_opcode(&cache, prefixes[i], opcode);
	assert_non_null(cache.slots);
	opcode_cache_release(&cache);
}

static void so_do_random_bytes_cut_anywhere(void **state)
{
	struct opcode_cache cache = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 300000; round++) {
		uint64_t words[] = { next_random(&seed), next_random(&seed) };

		compare(&cache, (uint8_t *)words, 1 + round % sizeof(words));
	}
	opcode_cache_release(&cache);
}

static void registers_and_addresses_make_no_new_key(void **state)
{
	/* mov rax, [rdi] and mov r8, [r12+rsi*8+0x1000] */
	struct opcode_key plain =
		isa_x86_64.opcode_key(&(struct bytes){ (uint8_t[8]){ 0x48, 0x8b, 0x07 }, 8 });
	struct opcode_key indexed = isa_x86_64.opcode_key(
		&(struct bytes){ (uint8_t[8]){ 0x4d, 0x8b, 0x84, 0xf4, 0, 0x10 }, 8 });

	assert_int_not_equal(plain.number, 0);
	assert_int_equal(indexed.number, plain.number);
	assert_int_equal(indexed.own_bytes - plain.own_bytes, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_opcode_and_modrm_agrees_with_the_decoder),
		cmocka_unit_test(so_do_random_bytes_cut_anywhere),
		cmocka_unit_test(registers_and_addresses_make_no_new_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

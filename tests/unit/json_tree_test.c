// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "../fuzz/json_oracle.h"

#define PICK(choices, seed) ((choices)[next_random(seed) % ARRAY_SIZE(choices)])

static void add_string(struct buffer *text, uint64_t *seed)
{
	static const char *const pieces[] = {
		"a",
		"cost",
		"1234567",
		" ",
		"~",
		"\x7f",
		"\\n",
		"\\\"",
		"\\\\",
		"\\/",
		"\\u0041",
		"\\u00E9",
		"\\ud83d\\ude00",
		"\\uffff",
		"\xc3\xa9",
		"\xe2\x80\xae",
		"\xf0\x9f\x98\x80",
	};

	buffer_add_string(text, "\"");
	while (next_random(seed) % 4)
		buffer_add_string(text, PICK(pieces, seed));
	buffer_add_string(text, "\"");
}

static void add_value(struct buffer *text, uint64_t *seed, unsigned int depth)
{
	static const char *const words[] = { "true", "false", "null",	 "-0",
					     "0.25", "1e308", "-1E-400", "2.5e+3" };
	static const char *const spaces[] = { "", "", "", " ", "\r\n\t" };
	unsigned int kind = next_random(seed) % (depth ? 6 : 3);

	buffer_add_string(text, PICK(spaces, seed));
	if (kind == 0) {
		buffer_add_string(text, PICK(words, seed));
	} else if (kind == 1) {
		uint64_t number = next_random(seed);

		buffer_add_string(text, next_random(seed) % 4 ? "" : "-");
		buffer_add_number(text, number >> next_random(seed) % 64, 10);
	} else if (kind == 2) {
		add_string(text, seed);
	} else {
		buffer_add_string(text, kind == 3 ? "[" : "{");
		for (const char *comma = ""; next_random(seed) % 4; comma = ",") {
			buffer_add_string(text, comma);
			if (kind != 3) {
				add_string(text, seed);
				buffer_add_string(text, PICK(spaces, seed));
				buffer_add_string(text, ":");
			}
			add_value(text, seed, depth - 1);
		}
		buffer_add_string(text, kind == 3 ? "]" : "}");
	}
	buffer_add_string(text, PICK(spaces, seed));
}

static void agrees_with_jansson(void **state)
{
	static const char damage[] = "\"\\,:[]{}.-+eE0dux \n\x1f\x80\xc0\xed\xff";
	struct json_tree tree = { 0 };
	struct buffer text = { 0 };
	size_t refused = 0;

	for (uint64_t round = 1; round <= 5000; round++) {
		uint64_t seed = round << 32;

		buffer_clear(&text);
		add_value(&text, &seed, 3);
		assert_int_equal(judge_json(&tree, text.bytes, text.size), 1);
		assert_true(judge_json(&tree, text.bytes, next_random(&seed) % text.size) >= 0);
		for (int i = 0; i < 3; i++) {
			size_t at = next_random(&seed) % text.size;
			int verdict;

			text.bytes[at] = PICK(damage, &seed);
			verdict = judge_json(&tree, text.bytes, text.size);
			assert_true(verdict >= 0);
			refused += !verdict;
		}
	}
	assert_in_range(refused, 5000, 14900);
	buffer_release(&text);
	json_tree_release(&tree);
}

static void depth_and_size_are_limited(void **state)
{
	struct json_tree tree = { 0 };
	char text[2 * 2048];

	for (size_t depth = 2046; depth <= 2048; depth++) {
		memset(text, '[', depth);
		memset(text + depth, ']', depth);
		assert_int_equal(judge_json(&tree, text, 2 * depth), depth < 2048);
	}
	assert_int_equal(json_tree_parse(&tree, (char[32]){ "[1,2]" }, 5, 3 * sizeof(*tree.nodes)),
			 0);
	assert_int_equal(
		json_tree_parse(&tree, (char[32]){ "[1,2,3]" }, 7, 3 * sizeof(*tree.nodes)),
		-E2BIG);
	json_tree_release(&tree);
}

static uint64_t hash_of(const char *text)
{
	struct json_tree tree = { 0 };
	uint64_t hash;

	assert_int_equal(judge_json(&tree, text, strlen(text)), 1);
	hash = node_hash(tree.nodes);
	json_tree_release(&tree);
	return hash;
}

static void only_values_make_the_hash(void **state)
{
	static const char *const different[] = {
		"{\"a\":1,\"b\":2}",
		"{\"a\":2,\"b\":1}",
		"{\"a\":1,\"c\":2}",
		"{\"a\":\"1\",\"b\":2}",
		"[1,2]",
		"[2,1]",
		"[[1],2]",
		"[1,[2]]",
		"[]",
		"{}",
		"null",
		"false",
		"true",
		"0",
		"\"\"",
		"{\"long name 1\":0}",
		"{\"long name 2\":0}",
	};

	assert_true(hash_of("{\"a\":100,\"b\":\"x\"}") ==
		    hash_of("{ \"b\":\"\\u0078\", \"a\":1e2 }"));
	for (size_t i = 0; i < ARRAY_SIZE(different); i++)
		for (size_t k = 0; k < i; k++)
			assert_true(hash_of(different[i]) != hash_of(different[k]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_jansson),
		cmocka_unit_test(depth_and_size_are_limited),
		cmocka_unit_test(only_values_make_the_hash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

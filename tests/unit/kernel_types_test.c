// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The excerpt of the kernel's types says what libbpf reads in the whole. */
#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/bpf/kernel_types.h"

static const char *path_of(int fd, char path[32])
{
	snprintf(path, 32, "/proc/self/fd/%d", fd);
	return path;
}

static int excerpt_of(const char *source, struct btf **out)
{
	struct btf *wanted = btf__new_empty();
	int fd = memfd_create("excerpt", 0), ret;
	char path[32];

	assert_true(btf__add_struct(wanted, "task_struct", 0) > 0);
	assert_true(btf__add_struct(wanted, "mm_struct", 0) > 0);
	ret = kernel_types_write(source, wanted, fd);
	*out = ret ? NULL : btf__parse_raw(path_of(fd, path));
	btf__free(wanted);
	close(fd);
	return ret;
}

static void assert_alike(const struct btf *ours, __u32 own, const struct btf *whole, __u32 number)
{
	const struct btf_type *a = btf__type_by_id(ours, btf__resolve_type(ours, own));
	const struct btf_type *b = btf__type_by_id(whole, btf__resolve_type(whole, number));

	assert_int_equal(btf_kind(a), btf_kind(b));
	assert_int_equal(btf__resolve_size(ours, own), btf__resolve_size(whole, number));
	assert_string_equal(btf__name_by_offset(ours, a->name_off),
			    btf__name_by_offset(whole, b->name_off));
	for (int i = 0; btf_is_composite(b) && i < btf_vlen(b); i++) {
		const struct btf_member *left = &btf_members(a)[i], *right = &btf_members(b)[i];

		assert_string_equal(btf__name_by_offset(ours, left->name_off),
				    btf__name_by_offset(whole, right->name_off));
		assert_int_equal(btf_member_bit_offset(a, i), btf_member_bit_offset(b, i));
		assert_alike(ours, left->type, whole, right->type);
	}
}

static void every_member_keeps_its_name_place_and_size(void **state)
{
	static const char *const names[] = { "task_struct", "mm_struct" };
	struct btf *whole = btf__parse_raw(KERNEL_BTF), *ours;

	assert_int_equal(excerpt_of(KERNEL_BTF, &ours), 0);
	assert_non_null(ours);
	assert_true(btf__type_cnt(ours) < btf__type_cnt(whole) / 50);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_alike(ours, btf__find_by_name_kind(ours, names[i], BTF_KIND_STRUCT), whole,
			     btf__find_by_name_kind(whole, names[i], BTF_KIND_STRUCT));
	btf__free(ours);
	btf__free(whole);
}

static int excerpt_of_bytes(const void *bytes, size_t size)
{
	int fd = memfd_create("types", 0), ret;
	struct btf *ours;
	char path[32];

	assert_int_equal(write(fd, bytes, size), size);
	ret = excerpt_of(path_of(fd, path), &ours);
	btf__free(ours);
	close(fd);
	return ret;
}

static void damage_is_refused_or_harmless(void **state)
{
	struct btf *small = btf__new_empty();
	int number = btf__add_int(small, "long", 8, 0);
	uint8_t bytes[256];
	const void *raw;
	__u32 size;

	number = btf__add_array(small, number, btf__add_typedef(small, "word", number), 2);
	btf__add_struct(small, "mm_struct", 16);
	btf__add_field(small, "words", number, 0, 0);
	raw = btf__raw_data(small, &size);
	assert_in_range(size, 1, sizeof(bytes));
	assert_int_equal(excerpt_of_bytes(raw, size), 0);
	for (size_t at = 0; at < size; at++) {
		assert_int_equal(excerpt_of_bytes(raw, at), -ESRCH);
		for (int bit = 0; bit < 8; bit++) {
			memcpy(bytes, raw, size);
			bytes[at] ^= BIT(bit);
			number = excerpt_of_bytes(bytes, size);
			assert_true(!number || number == -ESRCH);
		}
	}
	btf__free(small);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_member_keeps_its_name_place_and_size),
		cmocka_unit_test(damage_is_refused_or_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

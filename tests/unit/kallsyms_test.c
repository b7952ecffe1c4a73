// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "memfile.h"
#include "symbolize/kallsyms.h"

static const char list[] = "0000000000001000 A per_cpu\n"
			   "ffffffff81000000 T _stext\n"
			   "ffffffff81000000 T startup_64\n"
			   "ffffffff81000100 t helper\n"
			   "ffffffff81000200 T _etext\n"
			   "ffffffff81001000 D jiffies\n"
			   "ffffffff81001008 b counter\n"
			   "ffffffffc0010100 t second\t[ext4]\n"
			   "ffffffffc0010000 t first\t[ext4]\n"
			   "ffffffffc0020000 t bpf_prog_0123456789abcdef_f\t[bpf]\n";

static void expect(struct kallsyms *table, uint64_t address, const char *text)
{
	struct symbol symbol;
	char found[256] = "";

	if (!kallsyms_symbol(table, address, &symbol))
		snprintf(found, sizeof(found), "%s+%lx %s", symbol.name, address - symbol.start,
			 symbol.module ?: "kernel");
	assert_string_equal(found, text);
}

static void names_code_up_to_its_end(void **state)
{
	struct kallsyms *table;
	struct symbol symbol;
	uint64_t address;

	assert_int_equal(kallsyms_new(memfile(list, strlen(list)), true, &table), 0);
	expect(table, 0x1000, "");
	expect(table, 0xffffffff810000ff, "startup_64+ff kernel");
	expect(table, 0xffffffff81000200, "");
	expect(table, 0xffffffff81001000, "");
	expect(table, 0xffffffffc0010010, "first+10 ext4");
	expect(table, 0xffffffffc0010110, "second+10 ext4");
	expect(table, 0xffffffffc0018000, "");
	expect(table, 0xffffffffc0020004, "bpf_prog_0123456789abcdef_f+4 bpf");
	assert_int_equal(kallsyms_data_symbol(table, 0xffffffff81001007, &symbol), 0);
	assert_string_equal(symbol.name, "jiffies");
	assert_int_equal(kallsyms_address(table, "_stext", &address), 0);
	assert_int_equal(address, 0xffffffff81000000);
	kallsyms_free(table);
}

static void hidden_addresses_are_refused(void **state)
{
	static const char hidden[] = "0000000000000000 T _stext\n0000000000000000 t helper\n";
	struct kallsyms *table;

	assert_int_equal(kallsyms_new(memfile(hidden, strlen(hidden)), false, &table), -EPERM);
}

static int name_kernel(void *ctx, uint64_t address, char *buf, size_t size)
{
	snprintf(buf, size, "%s", *(const char **)ctx);
	return 0;
}

static void only_the_kernels_own_answers_are_kept(void **state)
{
	const char *answer = "schedule+0x10/0x80";
	struct kallsyms *table;

	assert_int_equal(kallsyms_new_live(name_kernel, &answer, &table), 0);
	expect(table, 0x5010, "schedule+10 kernel");
	answer = "early+0x0/0x10";
	expect(table, 0x4000, "early+0 kernel");
	answer = "0x5080";
	expect(table, 0x507f, "schedule+7f kernel");
	expect(table, 0x5080, "");
	answer = "lookup+0x4/0x20 [ext4]";
	expect(table, 0x9004, "lookup+4 ext4");
	answer = "bpf_prog_0123456789abcdef_f+0x4/0x20";
	expect(table, 0x9004, "bpf_prog_0123456789abcdef_f+4 bpf");
	answer = "bpf_prog_free_deferred+0x4/0x20";
	expect(table, 0x9004, "bpf_prog_free_deferred+4 kernel");
	kallsyms_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_code_up_to_its_end),
		cmocka_unit_test(hidden_addresses_are_refused),
		cmocka_unit_test(only_the_kernels_own_answers_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

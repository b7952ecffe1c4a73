// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Unwind tables of this very program. */
#include "unit.h"

#include <fcntl.h>

#include "symbolize/binary.h"
#include "symbolize/elffile.h"

extern const char __executable_start[], dense[];

/* A whole page in which every instruction moves the CFA. */
__asm__(".text; .balign 4096; dense: .cfi_startproc; .rept 4096;"
	"push %rax; .cfi_adjust_cfa_offset 8; .endr; .cfi_endproc");

static int open_self(void)
{
	return open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
}

static struct unwind_row row_at(uint64_t address)
{
	struct unwind_row rows[MAX_PAGE_ROWS];
	struct binary *binary;
	int count;

	assert_int_equal(binary_new(open_self(), NULL, &binary), 0);
	count = binary_unwind_rows(binary, address - address % UNWIND_PAGE_BYTES, rows);
	binary_free(binary);
	assert_in_range(count, 1, MAX_PAGE_ROWS);
	while (rows[--count].start > address % UNWIND_PAGE_BYTES)
		;
	return rows[count];
}

static void check_offset(uint64_t address, int offset)
{
	struct unwind_row row = row_at(address);

	assert_int_equal(row.kind, UNWIND_OFFSET);
	assert_int_equal(row.base, UNWIND_SP);
	assert_int_equal(row.offset, offset);
}

static void a_plt_entry_has_pushed_from_its_twelfth_byte_on(void **state)
{
	struct elffile *file;
	uint64_t third;

	assert_int_equal(elffile_new(open_self(), &file), 0);
	third = elffile_section(file, ".plt")->sh_addr + 32;
	elffile_free(file);
	check_offset(third, 8);
	check_offset(third + 10, 8);
	check_offset(third + 11, 16);
	check_offset(third + 15, 16);
	check_offset(third + 16, 8);
}

static void rows_that_do_not_fit_end_the_walk(void **state)
{
	uint64_t start = (uintptr_t)dense - (uintptr_t)__executable_start;

	check_offset(start + MAX_PAGE_ROWS - 2, 8 * (MAX_PAGE_ROWS - 1));
	assert_int_equal(row_at(start + MAX_PAGE_ROWS - 1).kind, UNWIND_UNSUPPORTED);
	assert_int_equal(row_at(start + UNWIND_PAGE_BYTES - 1).kind, UNWIND_UNSUPPORTED);
}

static void what_is_not_described_has_no_rule(void **state)
{
	assert_int_equal(row_at(0).kind, UNWIND_NO_RULE);
	assert_int_equal(row_at(UINT64_MAX).kind, UNWIND_NO_RULE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plt_entry_has_pushed_from_its_twelfth_byte_on),
		cmocka_unit_test(rows_that_do_not_fit_end_the_walk),
		cmocka_unit_test(what_is_not_described_has_no_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

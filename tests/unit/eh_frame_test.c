// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The bounds of functions, from a made-up .eh_frame. */
#include <dwarf.h>
#include <stdio.h>
#include <string.h>

#include "memfile.h"
#include "unit.h"

#include "symbolize/eh_frame.h"

#define CIES 40
#define FDES 20000
#define FIRST_FUNCTION 0x1000
#define FUNCTION_BYTES 16

struct cie {
	uint32_t length, id;
	uint8_t body[1016];
};

struct fde {
	uint32_t length, back, start, size;
};

static long reads_so_far(void)
{
	FILE *io = fopen("/proc/self/io", "re");
	char line[64];

	assert_non_null(io);
	while (fgets(line, sizeof(line), io) && strncmp(line, "syscr:", 6))
		;
	fclose(io);
	return strtol(line + 6, NULL, 10);
}

static void fdes_that_take_turns_among_cies_cost_no_reads(void **state)
{
	static struct {
		struct cie cies[CIES];
		struct fde fdes[FDES];
	} section;
	char name[] = ".eh_frame";
	struct elffile file = { .size = sizeof(section),
				.wide = true,
				.sections = &(Elf64_Shdr){ .sh_size = sizeof(section) },
				.section_names = name,
				.section_count = 1,
				.section_names_size = sizeof(name) };
	struct spans spans = { 0 };
	long before;

	for (int i = 0; i < CIES; i++)
		section.cies[i] =
			(struct cie){ sizeof(struct cie) - 4,
				      0,
				      { 1, 'z', 'R', 0, 1, 0x78, 16, 1, DW_EH_PE_udata4 } };
	for (int i = 0; i < FDES; i++)
		section.fdes[i] =
			(struct fde){ sizeof(struct fde) - 4,
				      (char *)&section.fdes[i].back -
					      (char *)&section.cies[i % CIES],
				      FIRST_FUNCTION + i * FUNCTION_BYTES, FUNCTION_BYTES };
	file.fd = memfile(&section, sizeof(section));
	file.state = file_state_of(file.fd);
	before = reads_so_far();
	assert_int_equal(eh_frame_load(&file, &(struct binary_origin){ 0 }, &spans), 0);
	assert_in_range(reads_so_far() - before, 1, FDES / 100);
	assert_int_equal(spans.count, FDES);
	for (size_t i = 0; i < FDES; i++)
		assert_int_equal(spans.items[i].start, FIRST_FUNCTION + i * FUNCTION_BYTES);
	spans_clear(&spans);
	close(file.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fdes_that_take_turns_among_cies_cost_no_reads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An ELF file or an archive of them, which is also offered as every debug file that it asks for. */
#include <string.h>

#include "../unit/memfile.h"
#include "symbolize/dso.h"

#define LOOKUPS 48
#define PAGE_BYTES 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int open_same(void *ctx, const char *path)
{
	return dup(*(int *)ctx);
}

static bool reserve(void *ctx, size_t bytes)
{
	return bytes < 16 << 20;
}

static void check(const struct symbol *symbol, uint64_t address)
{
	if (address < symbol->start || address >= symbol->end || strpbrk(symbol->name, "\n\033"))
		abort();
}

static void look_up(struct binary *binary, uint64_t address)
{
	struct symbol symbol;
	uint64_t start, end;
	unsigned int line;
	const char *text;
	uint8_t code[16];

	if (!binary_symbol(binary, address, &symbol))
		check(&symbol, address);
	if (!binary_data_symbol(binary, address, &symbol))
		check(&symbol, address);
	if (!binary_function(binary, address, &start, &end) && (address < start || address >= end))
		abort();
	binary_srcline(binary, address, &text, &line);
	binary_app_line(binary, address, &text, &line);
	binary_inlined(binary, address, true, (char[1024]){ 0 }, 1024);
	binary_inlined_key(binary, address, (char[1024]){ 0 }, 1024);
	binary_is_folded(binary, address);
	binary_data_member(binary, address, &text);
	binary_read(binary, address, code, sizeof(code));
}

/* Only instructions have a type, so that is asked about every byte of the function's start. */
static void ask_about_function(struct binary *binary, uint64_t address)
{
	struct dso dso = { binary, .machine = binary_machine(binary) };
	struct buffer answers = { 0 };

	for (uint64_t at = address; at < address + 40; at++)
		for (uint32_t topic = TOPIC_DATA_TYPE; topic <= TOPIC_LAYOUT; topic++)
			dso_answer(&dso, &(struct question){ at, topic }, &answers);
	dso_release_dwarf(&dso, UINT64_MAX);
	for (uint32_t topic = TOPIC_SEGMENT; topic <= TOPIC_SOURCE; topic++)
		dso_answer(&dso, &(struct question){ address + topic % 4, topic, 1 }, &answers);
	buffer_release(&answers);
	dso_forget(&dso);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfile(data, size);
	struct binary_origin origin = { "/bin/fuzzed", open_same, reserve, .ctx = &fd,
					.may_copy = size % 2 ? reserve : NULL };
	uint64_t start, end, address, code = 0x200;
	struct binary *binary;

	/* An archive is mapped from its last page, so that the member's start must be sought. */
	if (size > PAGE_BYTES && *data == 'P') {
		origin.member = (size - 1) / PAGE_BYTES * PAGE_BYTES;
		code += PAGE_BYTES;
	}
	if (binary_new(fd, &origin, &binary))
		return 0;
	for (size_t i = 0; i < LOOKUPS; i++) {
		/* Code is near the start of a small file, and variables are at the end. */
		if (!binary_address(binary, code + 40 * i, true, &address))
			look_up(binary, address);
		if (i < 8 && !binary_extent(binary, &start, &end))
			look_up(binary, end - 1 - 12 * i);
	}
	if (!binary_address(binary, code, true, &address)) {
		struct unwind_row rows[MAX_PAGE_ROWS];

		binary_unwind_rows(binary, address - address % UNWIND_PAGE_BYTES, rows);
	}
	for (size_t i = 0; i < LOOKUPS; i++)
		if (!binary_address(binary, code + 40 * i, true, &address) &&
		    !binary_function(binary, address, &start, &end))
			ask_about_function(binary, start);
	binary_free(binary);
	return 0;
}

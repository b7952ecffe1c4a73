// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/gotab.h"

#include "symbolize/relocations.h"

#define HEADER_START 8 /* magic, two zeros, instruction size, pointer size */
#define HEADER_WORDS 8
#define MAX_SEARCHED (512 << 20)
#define MODULE_TEXT_WORD 22 /* of runtime.moduledata */

/* Which word of the header holds what. The first is the count, so 0 stands for none. */
static const struct go_layout {
	uint32_t magic;
	uint8_t text, names, functions;
} layouts[] = {
	{ 0xfffffff1, 2, 3, 7 }, /* Go 1.20 and later */
	{ 0xfffffff0, 2, 3, 7 }, /* 1.18 */
	{ 0xfffffffa, 0, 2, 6 }, /* 1.16 */
	{ 0xfffffffb, 0, 0, 0 }, /* 1.2 */
};

static const struct go_layout *layout_of(const struct elffile *file, const uint8_t *header)
{
	if (header[4] || header[5] || header[7] != elffile_word_size(file))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (load_number(header, 4) == layouts[i].magic)
			return &layouts[i];
	return NULL;
}

/* In a cgo program C code comes first, so the start of .text would shift every name. */
static uint64_t find_text(const struct elffile *file, uint64_t pointer_address)
{
	const Elf64_Shdr *module = elffile_section(file, ".go.module");

	/* From Go 1.26 on, only the module's description has it. */
	if (module)
		pointer_address = module->sh_addr + MODULE_TEXT_WORD * elffile_word_size(file);
	return relocated_pointer(file, pointer_address);
}

static int parse_header(const struct elffile *file, struct region table, struct gotab *out)
{
	uint8_t header[HEADER_START + HEADER_WORDS * 8];
	const uint8_t *words = header + HEADER_START;
	size_t word = elffile_word_size(file);
	struct gotab go = { .file = file, .table = table, .field = word };
	const struct go_layout *layout;

	if (table.size < sizeof(header) || elffile_read(file, table.offset, header, sizeof(header)))
		return -ENOENT;
	layout = layout_of(file, header);
	if (!layout)
		return -ENOENT;
	go.count = load_number(words, word);
	go.functions_at = HEADER_START + word;
	if (layout->functions) {
		go.names_at = load_number(words + layout->names * word, word);
		go.functions_at = load_number(words + layout->functions * word, word);
		go.records_at = go.functions_at;
		if (go.names_at < HEADER_START || go.names_at >= go.functions_at)
			return -ENOENT;
	}
	if (!go.count || go.functions_at >= table.size ||
	    go.count > (table.size - go.functions_at) / 8)
		return -ENOENT;
	if (layout->text) {
		go.field = 4;
		go.text = find_text(file, table.address + HEADER_START + layout->text * word);
		if (!go.text)
			return -ENOENT;
	}
	*out = go;
	return 0;
}

/* An external linker merges the table of a PIE into a section with other data. */
static int search(const struct elffile *file, struct region data, struct gotab *go)
{
	unsigned int tries_left = 4;
	struct elf_window window;
	const uint8_t *header;

	window_init(&window, file, data);
	for (uint64_t at = 0; tries_left && at < MAX_SEARCHED; at += 8) {
		struct region rest = { data.offset + at, data.size - at, data.address + at };

		header = window_at(&window, at, HEADER_START);
		if (!header)
			break;
		if (header[3] != 0xff || !layout_of(file, header))
			continue;
		if (!parse_header(file, rest, go))
			return 0;
		tries_left--;
	}
	return -ENOENT;
}

int gotab_find(const struct elffile *file, struct gotab *go)
{
	const Elf64_Shdr *section = elffile_section(file, ".gopclntab") ?:
					    elffile_section(file, ".data.rel.ro.gopclntab");

	if (section)
		return parse_header(file, section_region(section), go);
	if (!elffile_section(file, ".go.buildinfo") && !elffile_section(file, ".note.go.buildid"))
		return -ENOENT;
	return search(file, section_region(elffile_section(file, ".data.rel.ro")), go);
}

/* The table holds pairs of address and record position, and then the end of the last function. */
int gotab_collect(const struct gotab *go, uint32_t first_tag, const struct binary_origin *origin,
		  struct spans *spans)
{
	int ret = spans_reserve(spans, go->count, origin);
	size_t pair = 2 * go->field;
	struct elf_window window;

	window_init(&window, go->file, go->table);
	for (uint64_t i = 0; !ret && i < go->count; i++) {
		const uint8_t *bytes =
			window_at(&window, go->functions_at + i * pair, pair + go->field);
		uint64_t start, end;

		if (!bytes)
			return -EIO;
		start = load_number(bytes, go->field);
		end = load_number(bytes + pair, go->field);
		if (start < end)
			ret = spans_add(spans, go->text + start, end - start, first_tag + i, false);
	}
	return ret;
}

int gotab_name(const struct gotab *go, uint64_t index, char *name, size_t size)
{
	uint64_t base = go->table.offset, record = 0;
	uint32_t name_at;

	if (elffile_read(go->file, base + go->functions_at + (2 * index + 1) * go->field, &record,
			 go->field) ||
	    elffile_read(go->file, base + go->records_at + record + go->field, &name_at,
			 sizeof(name_at)))
		return -ENOENT;
	return elffile_string(go->file, go->table, go->names_at + name_at, name, size);
}

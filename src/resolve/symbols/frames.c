// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/symbols/frames.h"

#include <dwarf.h>
#define MAX_FRAME_BYTES (256 << 20)
#define RECORD_HEAD 64 /* bytes of a record that hold all that we read */
#define SPANS_A_STEP 4096
#define KNOWN_CIES 8

/* The start of a record. Reading past its end yields zeros and leaves @at beyond @size. */
struct cursor {
	const uint8_t *bytes;
	size_t at, size;
	uint64_t address; /* of bytes[0] */
	size_t word;
};

/* Linkers merge equal CIEs, so a file has only a few. */
struct encodings {
	uint64_t cie_at[KNOWN_CIES];
	uint8_t encoding[KNOWN_CIES];
	size_t count;
};

static uint64_t take(struct cursor *cursor, size_t size)
{
	cursor->at += size;
	return cursor->at <= cursor->size ? load_number(cursor->bytes + cursor->at - size, size) :
					    0;
}

static void skip_leb128(struct cursor *cursor)
{
	while (take(cursor, 1) & 0x80)
		;
}

static uint64_t take_pointer(struct cursor *cursor, uint8_t encoding)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? cursor->address + cursor->at : 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return base + take(cursor, cursor->word);
	case DW_EH_PE_udata4:
		return base + take(cursor, 4);
	case DW_EH_PE_sdata4:
		return base + (int32_t)take(cursor, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + take(cursor, 8);
	default:
		cursor->at = cursor->size + 1;
		return 0;
	}
}

static struct cursor cursor_at(struct window *window, uint64_t at)
{
	size_t size = MIN(RECORD_HEAD, window->region.size - at);
	const uint8_t *bytes = window_at(window, at, size);

	return (struct cursor){ bytes, 0, bytes ? size : 0, window->region.address + at,
				elffile_word_size(window->file) };
}

/* How the FDEs that belong to a CIE write their addresses. */
static uint8_t parse_encoding(struct cursor cie)
{
	size_t letter_at;
	uint8_t version;

	if (!take(&cie, 4) || take(&cie, 4))
		return DW_EH_PE_omit;
	version = take(&cie, 1);
	letter_at = cie.at;
	while (take(&cie, 1))
		;
	if (cie.at > cie.size)
		return DW_EH_PE_omit;
	if (cie.bytes[letter_at] != 'z')
		return DW_EH_PE_absptr;
	skip_leb128(&cie); /* code alignment */
	skip_leb128(&cie); /* data alignment */
	if (version == 1)  /* return address register */
		take(&cie, 1);
	else
		skip_leb128(&cie);
	skip_leb128(&cie); /* size of the augmentation */
	for (const uint8_t *letter = cie.bytes + letter_at; *letter; letter++) {
		if (*letter == 'R')
			return take(&cie, 1);
		if (*letter == 'P')
			take_pointer(&cie, take(&cie, 1));
		else if (*letter == 'L')
			take(&cie, 1);
	}
	return DW_EH_PE_absptr;
}

static uint8_t encoding_of(struct encodings *known, const struct window *window, uint64_t cie_at)
{
	uint8_t bytes[RECORD_HEAD];
	struct cursor cie = { bytes, 0, MIN(sizeof(bytes), window->region.size - cie_at), 0,
			      elffile_word_size(window->file) };
	size_t slot;

	for (slot = 0; slot < MIN(known->count, KNOWN_CIES); slot++)
		if (known->cie_at[slot] == cie_at)
			return known->encoding[slot];
	if (elffile_read(window->file, window->region.offset + cie_at, bytes, cie.size))
		return DW_EH_PE_omit;
	slot = known->count++ % KNOWN_CIES;
	known->cie_at[slot] = cie_at;
	return known->encoding[slot] = parse_encoding(cie);
}

static struct region find_frames(struct window *window, const struct elffile *file)
{
	const Elf64_Shdr *section = elffile_section(file, ".eh_frame");
	const Elf64_Phdr *index = elffile_segment(file, PT_GNU_EH_FRAME);
	struct cursor header;
	uint8_t encoding;

	if (section || !index)
		return section_region(section);
	window_init(window, file, elffile_region_at(file, index->p_vaddr));
	header = cursor_at(window, 0);
	encoding = take(&header, 4) >> 8;
	return elffile_region_at(file, take_pointer(&header, encoding));
}

int frames_collect(const struct elffile *file, const struct binary_origin *origin,
		   struct spans *spans)
{
	struct encodings known = { 0 };
	struct window window;
	struct region frames = find_frames(&window, file);
	int ret = 0;

	frames.size = MIN(frames.size, MAX_FRAME_BYTES);
	window_init(&window, file, frames);
	for (uint64_t at = 0, n = 0; !ret && at < frames.size && n + known.count < MAX_SPANS / 4;
	     n++) {
		struct cursor record = cursor_at(&window, at);
		uint64_t length = take(&record, 4), to_cie = take(&record, 4), start, size;
		uint8_t encoding;

		if (!length)
			break;
		if (to_cie && to_cie <= at + 4) {
			encoding = encoding_of(&known, &window, at + 4 - to_cie);
			start = take_pointer(&record, encoding);
			size = take_pointer(&record, encoding & 0x0f);
			if (spans->count == spans->capacity)
				ret = spans_reserve(spans, spans->count / 2 + SPANS_A_STEP, origin);
			if (!ret && start)
				ret = spans_add(spans, start, size, 0, false);
		}
		at += 4 + length;
	}
	return ret;
}

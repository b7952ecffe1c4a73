// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/frames.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbolize/budget.h"

#define MAX_FRAME_BYTES (256 << 20)
#define RECORD_HEAD 64 /* bytes of a record that hold all that we read */
#define SPANS_A_STEP 4096
#define INDEX_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

/* The start of a record. Reading past its end yields zeros and leaves @at beyond @size. */
struct cursor {
	const uint8_t *bytes;
	size_t at, size;
	uint64_t address; /* of bytes[0] */
	size_t word;
};

struct frame_entry {
	int32_t start;
	/* Records are aligned, so an odd number can say instead: twice the size, read before. */
	int32_t record;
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

static struct cursor read_head(struct frames *frames, struct region region, uint64_t at,
			       uint8_t bytes[RECORD_HEAD])
{
	size_t size = at < region.size ? MIN(RECORD_HEAD, region.size - at) : 0;

	if (readahead_read(&frames->ahead, frames->file, region.offset + at, bytes, size))
		size = 0;
	return (struct cursor){ bytes, 0, size, region.address + at,
				elffile_word_size(frames->file) };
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

static uint8_t encoding_of(struct frames *frames, uint64_t cie_at)
{
	uint8_t bytes[RECORD_HEAD];
	size_t slot;

	for (slot = 0; slot < MIN(frames->cies_read, KNOWN_CIES); slot++)
		if (frames->cie_at[slot] == cie_at)
			return frames->cie_encoding[slot];
	slot = frames->cies_read++ % KNOWN_CIES;
	frames->cie_at[slot] = cie_at;
	frames->cie_encoding[slot] =
		parse_encoding(read_head(frames, frames->records, cie_at, bytes));
	return frames->cie_encoding[slot];
}

/* The function that a record describes; empty if it is no FDE. */
static struct region parse_record(struct frames *frames, struct cursor record)
{
	uint64_t at = record.address - frames->records.address, to_cie = take(&record, 8) >> 32;
	struct region function = { 0 };
	uint8_t encoding;

	if (!to_cie || to_cie > at + 4)
		return function;
	encoding = encoding_of(frames, at + 4 - to_cie);
	function.address = take_pointer(&record, encoding);
	function.size = take_pointer(&record, encoding & 0x0f);
	return function.address && function.address + function.size > function.address ?
		       function :
		       (struct region){ 0 };
}

/* Static programs often have no index. */
static int scan_records(struct frames *frames, const struct binary_origin *origin)
{
	uint64_t end = MIN(frames->records.size, MAX_FRAME_BYTES);
	struct spans *spans = &frames->spans;
	struct window window;
	int ret = 0;

	window_init(&window, frames->file, frames->records);
	for (uint64_t at = 0, n = 0; !ret && at + 4 < end && n + frames->cies_read < MAX_SPANS / 4;
	     n++) {
		size_t size = MIN(RECORD_HEAD, end - at);
		struct cursor record = { window_at(&window, at, size), 0, size,
					 frames->records.address + at,
					 elffile_word_size(frames->file) };
		struct region function;

		if (!record.bytes || !load_number(record.bytes, 4))
			break;
		function = parse_record(frames, record);
		if (spans->count == spans->capacity)
			ret = spans_reserve(spans, spans->count / 2 + SPANS_A_STEP, origin);
		if (!ret)
			ret = spans_add(spans, function.address, function.size, 0, false);
		at += 4 + load_number(record.bytes, 4);
	}
	spans_sort(spans);
	return ret;
}

static int load(struct frames *frames, const struct binary_origin *origin)
{
	const struct elffile *file = frames->file;
	const Elf64_Phdr *segment = elffile_segment(file, PT_GNU_EH_FRAME);
	struct region index =
		segment ? elffile_region_at(file, segment->p_vaddr) : (struct region){ 0 };
	uint8_t bytes[RECORD_HEAD];
	struct cursor header = read_head(frames, index, 0, bytes);
	/* A version, then how the address of the records, the count and the table are written. */
	uint32_t encodings = take(&header, 4);
	uint64_t records = take_pointer(&header, encodings >> 8);
	uint64_t count = take_pointer(&header, encodings >> 16);
	size_t size = count * sizeof(*frames->index);

	frames->records = records ? elffile_region_at(file, records) :
				    section_region(elffile_section(file, ".eh_frame"));
	if (encodings >> 24 != INDEX_ENCODING || !count || count > MAX_SPANS)
		return scan_records(frames, origin);
	frames->index = budget_allows(origin, size) ? malloc(size) : NULL;
	if (!frames->index)
		return -ENOMEM;
	if (elffile_read(file, index.offset + header.at, frames->index, size))
		return -EIO;
	frames->base = index.address;
	frames->count = count;
	return 0;
}

int frames_load(struct frames *frames, const struct elffile *file,
		const struct binary_origin *origin)
{
	frames->file = file;
	return load(frames, origin);
}

void frames_clear(struct frames *frames)
{
	free(frames->index);
	spans_clear(&frames->spans);
	*frames = (struct frames){ 0 };
}

size_t frames_memory(const struct frames *frames)
{
	return frames->count * sizeof(*frames->index) + spans_memory(&frames->spans);
}

static struct region read_entry(struct frames *frames, struct frame_entry *entry)
{
	uint64_t at = frames->base + entry->record - frames->records.address;
	uint64_t start = frames->base + entry->start;
	uint8_t bytes[RECORD_HEAD];
	struct region function;

	if (!(entry->record & 1)) {
		function = parse_record(frames, read_head(frames, frames->records, at, bytes));
		/* A file that was rewritten meanwhile would not agree with its old index. */
		entry->record =
			function.address == start ? MIN(function.size, INT32_MAX / 2) * 2 + 1 : 1;
	}
	return (struct region){ .address = start, .size = (uint32_t)entry->record / 2 };
}

struct region frames_find(struct frames *frames, uint64_t address)
{
	const struct span *span = spans_find(&frames->spans, address);
	size_t low = 0, high = frames->count;
	struct region function = { 0 };

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (frames->base + frames->index[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		function = read_entry(frames, &frames->index[low - 1]);
	else if (span)
		function = (struct region){ .address = span->start,
					    .size = spans_end(&frames->spans, span) - span->start };
	return address < function.address + function.size ? function : (struct region){ 0 };
}

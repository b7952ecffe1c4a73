// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/data_keys.h"

#include <stdlib.h>
#include <string.h>

#define VARIABLE_KEYS (KEY_BIT(KEY_DATA_SYM) | KEY_BIT(KEY_DATA_MEMBER))
/* An ELF file's code is at most this many mappings from its data. */
#define MAX_SEGMENTS 8
#define SEGMENT_IDLE_NS (300 * NS_PER_SECOND)

/* Processes may map one segment at different addresses. Its lines go by the first that we saw. */
struct shared_segment {
	uint64_t base, used;
};

static void fill_all(struct sample *sample, const struct text *text)
{
	union value *values = sample->keys;

	values[KEY_DATA_SYM].text = values[KEY_DATA_MEMBER].text = text;
	values[KEY_DATA_OBJECT].text = values[KEY_CACHELINE].text = text;
	values[KEY_PAGE_SIZE].text = text;
	values[KEY_DATA_OFFSET].number = NUMBER_UNKNOWN;
}

static const struct text *spell_page_size(struct buffer *text, uint64_t size)
{
	const char *unit = "BKMGT";

	if (!size)
		return TEXT(NAME_UNKNOWN);
	for (; unit[1] && size % 1024 == 0; unit++)
		size /= 1024;
	buffer_add_number(text, size, 10);
	buffer_add(text, unit, 1);
	return key_text_finish(text);
}

static struct shared_segment *segment_of(struct data_keys *data, const struct mapping *mapping)
{
	const struct file *file = mapping->file;
	/* System V numbers its segments apart from the other inodes of their device. */
	const char *name = basename(file->path);
	uint64_t hash =
		hash_bytes(name, strlen(name), hash_number(file->id.device) + file->id.inode);
	struct shared_segment *segment =
		hashset_get(&data->segments, hash, NULL, NULL, sizeof(*segment));

	if (segment && !segment->used)
		segment->base = mapping->start - mapping->offset;
	return segment;
}

static const struct text *spell_line(struct data_keys *data, const struct sample *sample,
				     const struct mapping *mapping)
{
	uint64_t line = sample->address & ~(uint64_t)(CACHELINE_BYTES - 1);
	struct buffer *text = &data->cacheline;
	struct shared_segment *segment;

	if (sample->pid < 0)
		return TEXT(NAME_UNKNOWN);
	if (!mapping || !mapping->shared || !mapping->file->id.device) {
		buffer_add_number(text, line, 16);
		key_text_add(text, TEXT(" pid "));
		buffer_add_number(text, sample->pid, 10);
		return key_text_finish(text);
	}
	segment = segment_of(data, mapping);
	if (!segment)
		return TEXT(NAME_UNKNOWN);
	segment->used = sample->time ?: 1;
	buffer_add_number(text, segment->base + (line - mapping->start + mapping->offset), 16);
	key_text_add(text, TEXT(" "));
	key_text_add(text, mapping->file->name);
	key_text_add(text, TEXT(" inode "));
	buffer_add_number(text, mapping->file->id.inode, 10);
	return key_text_finish(text);
}

static bool is_same_file(const struct file *a, const struct file *b)
{
	return a == b || (a->id.inode == b->id.inode && !strcmp(a->path, b->path));
}

static const struct mapping *code_near(struct mappings *mappings, const struct mapping *from,
				       uint64_t time, bool upwards)
{
	const struct mapping *at = from;

	for (int i = 0; at && i < MAX_SEGMENTS; i++) {
		if (at->file->kind == FILE_REGULAR && !is_same_file(at->file, from->file))
			return NULL;
		if (at->file->kind == FILE_REGULAR && at->executable)
			return at;
		at = upwards ? mappings_above(mappings, at->start, time) :
			       mappings_below(mappings, at->start, time);
	}
	return NULL;
}

/*
 * Only the code's mapping tells where a file was loaded: one page of it may be mapped for two data
 * segments, and .bss is anonymous memory behind the last.
 */
static const struct mapping *code_for(struct mappings *mappings, const struct mapping *mapping,
				      uint64_t address, uint64_t time)
{
	if (mapping && mapping->shared)
		return NULL;
	if (!mapping)
		mapping = mappings_below(mappings, address, time);
	/* mprotect() and madvise() may have cut .bss into pieces. */
	for (int i = 0; mapping && mapping->file->kind == FILE_ANON && i < MAX_SEGMENTS; i++) {
		const struct mapping *below = mappings_below(mappings, mapping->start, time);

		if (below && below->file->kind == FILE_ANON && below->end != mapping->start)
			return NULL;
		mapping = below;
	}
	if (!mapping || mapping->file->kind != FILE_REGULAR)
		return NULL;
	return code_near(mappings, mapping, time, false) ?:
							   code_near(mappings, mapping, time, true);
}

/* The loaded ELF file that the address belongs to, if any. */
static bool find_image(struct locator *locator, struct process *process,
		       const struct mapping *mapping, const struct sample *sample,
		       struct location *image)
{
	const struct mapping *code =
		code_for(process->mappings, mapping, sample->address, sample->time);

	code = code ? locator_mapping(locator, process, sample, code->start) : NULL;
	if (code)
		locator_find_file(locator, process, code, sample->address, image);
	return code && image->is_within;
}

static void fill_user(struct data_keys *data, struct locator *locator, unsigned int keys,
		      struct sample *sample)
{
	struct process *process = tracker_process(&locator->tracker, sample->pid, sample->time);
	const struct mapping *mapping = locator_mapping(locator, process, sample, sample->address);
	union value *values = sample->keys;
	const struct text *name;
	struct location image;

	if (keys & KEY_BIT(KEY_CACHELINE))
		values[KEY_CACHELINE].text = spell_line(data, sample, mapping);
	if (mapping)
		values[KEY_DATA_OBJECT].text = mapping->file->name;
	if (!process || !(keys & (VARIABLE_KEYS | KEY_BIT(KEY_DATA_OBJECT))) ||
	    !find_image(locator, process, mapping, sample, &image))
		return;
	values[KEY_DATA_OBJECT].text = image.dso;
	if (keys & VARIABLE_KEYS &&
	    (name = answer_text(locator_ask_at(locator, &image, TOPIC_VARIABLE))))
		values[KEY_DATA_MEMBER].text = values[KEY_DATA_SYM].text = name;
	if (keys & KEY_BIT(KEY_DATA_MEMBER) &&
	    (name = answer_text(locator_ask_at(locator, &image, TOPIC_MEMBER))))
		values[KEY_DATA_MEMBER].text = name;
}

static void fill_kernel(struct data_keys *data, struct locator *locator, unsigned int keys,
			struct sample *sample)
{
	uint64_t address = sample->address;
	union value *values = sample->keys;
	struct symbol symbol;

	values[KEY_DATA_OBJECT].text = TEXT("[kernel]");
	if (keys & KEY_BIT(KEY_CACHELINE)) {
		buffer_add_number(&data->cacheline, address & ~(uint64_t)(CACHELINE_BYTES - 1), 16);
		key_text_add(&data->cacheline, TEXT(" kernel"));
		values[KEY_CACHELINE].text = key_text_finish(&data->cacheline);
	}
	if (keys & VARIABLE_KEYS &&
	    !kernel_data_symbol(locator->kernel, address, locator->round, &symbol))
		values[KEY_DATA_MEMBER].text = values[KEY_DATA_SYM].text =
			text_set(data->symbol, symbol.name, TEXT_MESSAGE);
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static const struct text *cold_object(struct locator *locator, const struct sample *sample)
{
	const struct mapping *mapping;
	struct process *process;
	struct location image;

	if (is_kernel_address(sample->address))
		return TEXT("[kernel]");
	process = tracker_process(&locator->tracker, sample->pid, sample->time);
	mapping = locator_mapping(locator, process, sample, sample->address);
	if (!mapping || mapping->end - sample->address < COLD_SPAN)
		return TEXT(NAME_COLD);
	return find_image(locator, process, mapping, sample, &image) ? image.dso :
								       mapping->file->name;
}

void data_keys_fill(struct data_keys *data, struct locator *locator, unsigned int keys,
		    struct sample *sample)
{
	unsigned int flags = sample->flags;

	if (sample->access.bucket[GROUP_OP] == OP_NONE) {
		fill_all(sample, TEXT(NAME_NONE));
		return;
	}
	if (flags & SAMPLE_GUEST || !(flags & (SAMPLE_ADDRESS | SAMPLE_COLD))) {
		fill_all(sample,
			 flags & SAMPLE_OVERFLOW ? TEXT(NAME_OVERFLOW) : TEXT(NAME_UNKNOWN));
	} else if (flags & SAMPLE_COLD) {
		fill_all(sample, TEXT(NAME_COLD));
		if (keys & KEY_BIT(KEY_DATA_OBJECT))
			sample->keys[KEY_DATA_OBJECT].text = cold_object(locator, sample);
	} else {
		fill_all(sample, TEXT(NAME_UNKNOWN));
		sample->keys[KEY_DATA_OFFSET].number = sample->address % CACHELINE_BYTES;
		if (is_kernel_address(sample->address))
			fill_kernel(data, locator, keys, sample);
		else
			fill_user(data, locator, keys, sample);
	}
	if (keys & KEY_BIT(KEY_PAGE_SIZE) && sample->page_size)
		sample->keys[KEY_PAGE_SIZE].text =
			spell_page_size(&data->page_size, sample->page_size);
}

static bool keep_segment(void *item, void *ctx)
{
	const struct shared_segment *segment = item;

	if (segment->used + SEGMENT_IDLE_NS >= *(const uint64_t *)ctx)
		return true;
	free(item);
	return false;
}

void data_keys_settle(struct data_keys *data, uint64_t time)
{
	hashset_filter(&data->segments, keep_segment, &time);
}

void data_keys_release(struct data_keys *data)
{
	buffer_release(&data->cacheline);
	buffer_release(&data->page_size);
	hashset_clear(&data->segments, free);
}

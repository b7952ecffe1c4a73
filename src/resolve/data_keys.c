// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/data_keys.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define VARIABLE_KEYS (KEY_BIT(KEY_DATA_SYM) | KEY_BIT(KEY_DATA_MEMBER))
/* An ELF file's code is at most this many mappings from its data. */
#define MAX_SEGMENTS 8
#define SEGMENT_IDLE_NS (300 * NS_PER_SECOND)
#define MEMBER_BYTES 1024

/* Processes may map one segment at different addresses. Its lines go by the first that we saw. */
struct segment {
	uint64_t base, used;
};

/* The loaded ELF file that an address belongs to. */
struct image {
	const struct file *file;
	struct object *object;
	uint64_t address; /* the file's own */
};

static void fill_all(struct place *place, const char *text)
{
	union value *values = place->keys;

	values[KEY_DATA_SYM].text = values[KEY_DATA_MEMBER].text = text_cast(text);
	values[KEY_DATA_OBJECT].text = values[KEY_CACHELINE].text = text_cast(text);
	values[KEY_PAGE_SIZE].text = text_cast(text);
	values[KEY_DATA_OFFSET].number = NUMBER_UNKNOWN;
}

void data_keys_fill_none(struct place *place)
{
	fill_all(place, NAME_NONE);
}

static const char *spell_page_size(struct phrase *text, uint64_t size)
{
	const char *unit = "BKMGT";

	if (!size)
		return NAME_UNKNOWN;
	for (; unit[1] && size % 1024 == 0; unit++)
		size /= 1024;
	phrase_add_decimal(text, size);
	phrase_add_bytes(text, unit, 1);
	return phrase_finish(text);
}

static struct segment *segment_of(struct data_keys *data, const struct mapping *mapping)
{
	const struct file *file = mapping->file;
	/* System V numbers its segments apart from the other inodes of their device. */
	const char *name = basename(file->path);
	uint64_t hash =
		hash_bytes(name, strlen(name), hash_number(file->id.device) + file->id.inode);
	struct segment *segment = hashset_find(&data->segments, hash, NULL, NULL);

	if (segment)
		return segment;
	segment = malloc(sizeof(*segment));
	if (!segment || hashset_add(&data->segments, hash, segment)) {
		free(segment);
		return NULL;
	}
	segment->base = mapping->start - mapping->offset;
	return segment;
}

static const char *spell_line(struct data_keys *data, const struct sample *sample,
			      const struct mapping *mapping)
{
	uint64_t line = sample->address & ~(uint64_t)(CACHELINE_BYTES - 1);
	struct phrase *text = &data->cacheline;
	struct segment *segment;

	if (sample->pid < 0)
		return NAME_UNKNOWN;
	if (!mapping || !mapping->shared || !mapping->file->id.device) {
		phrase_add_hex(text, line);
		phrase_add(text, " pid ");
		phrase_add_decimal(text, sample->pid);
		return phrase_finish(text);
	}
	segment = segment_of(data, mapping);
	if (!segment)
		return NAME_UNKNOWN;
	segment->used = sample->time;
	phrase_add_hex(text, segment->base + (line - mapping->start + mapping->offset));
	phrase_add(text, " ");
	phrase_add(text, mapping->file->name);
	phrase_add(text, " inode ");
	phrase_add_decimal(text, mapping->file->id.inode);
	return phrase_finish(text);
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

static bool find_image(struct atlas *atlas, struct process *process, const struct mapping *mapping,
		       const struct sample *sample, struct image *image)
{
	const struct mapping *code =
		code_for(process->mappings, mapping, sample->address, sample->time);
	uint64_t loaded, start, end;
	struct binary *binary;

	image->object = code ? elf_object(&atlas->elf, process, code) : NULL;
	if (!image->object)
		return false;
	binary = elf_binary(image->object);
	if (binary_address(binary, code->offset, true, &loaded) ||
	    binary_extent(binary, &start, &end))
		return false;
	image->file = code->file;
	image->address = sample->address - code->start + loaded;
	return image->address >= start && image->address < end;
}

static const char *copy(struct phrase *text, const char *name)
{
	phrase_add(text, name);
	return phrase_finish(text);
}

static void fill_variable(struct data_keys *data, unsigned int keys, const struct image *image,
			  union value *values)
{
	struct binary *binary = elf_binary(image->object);
	char escaped[MEMBER_BYTES];
	struct symbol symbol;
	const char *member;

	if (!binary_data_symbol(binary, image->address, &symbol))
		values[KEY_DATA_MEMBER].text = values[KEY_DATA_SYM].text =
			text_cast(copy(&data->symbol, symbol.name));
	if (keys & KEY_BIT(KEY_DATA_MEMBER) && !binary_data_member(binary, image->address, &member))
		values[KEY_DATA_MEMBER].text = text_cast(
			copy(&data->member,
			     text_chars(text_escape(member, TEXT_NAME, escaped, sizeof(escaped)))));
	object_charge(image->object);
}

static void fill_user(struct data_keys *data, struct atlas *atlas, unsigned int keys,
		      struct place *place)
{
	const struct sample *sample = place->sample;
	struct process *process = tracker_process(&atlas->tracker, sample->pid, sample->time);
	const struct mapping *mapping = NULL;
	union value *values = place->keys;
	struct image image;

	if (process)
		mapping = tracker_mapping(&atlas->tracker, process, sample->address, sample->time);
	if (keys & KEY_BIT(KEY_CACHELINE))
		values[KEY_CACHELINE].text = text_cast(spell_line(data, sample, mapping));
	if (mapping)
		values[KEY_DATA_OBJECT].text = text_cast(mapping->file->name);
	if (!process || !(keys & (VARIABLE_KEYS | KEY_BIT(KEY_DATA_OBJECT))) ||
	    !find_image(atlas, process, mapping, sample, &image))
		return;
	values[KEY_DATA_OBJECT].text = text_cast(image.file->name);
	if (keys & VARIABLE_KEYS)
		fill_variable(data, keys, &image, values);
}

static void fill_kernel(struct data_keys *data, struct atlas *atlas, unsigned int keys,
			struct place *place)
{
	uint64_t address = place->sample->address;
	union value *values = place->keys;
	struct symbol symbol;

	values[KEY_DATA_OBJECT].text = text_cast("[kernel]");
	if (keys & KEY_BIT(KEY_CACHELINE)) {
		phrase_add_hex(&data->cacheline, address & ~(uint64_t)(CACHELINE_BYTES - 1));
		values[KEY_CACHELINE].text = text_cast(copy(&data->cacheline, " kernel"));
	}
	if (keys & VARIABLE_KEYS && !kernel_data_symbol(atlas->kernel, address, &symbol))
		values[KEY_DATA_MEMBER].text = values[KEY_DATA_SYM].text =
			text_cast(copy(&data->symbol, symbol.name));
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static const char *cold_object(struct atlas *atlas, const struct sample *sample)
{
	const struct mapping *mapping;
	struct process *process;
	struct image image;

	if (is_kernel_address(sample->address))
		return "[kernel]";
	process = tracker_process(&atlas->tracker, sample->pid, sample->time);
	if (!process)
		return NAME_COLD;
	mapping = tracker_mapping(&atlas->tracker, process, sample->address, sample->time);
	if (!mapping || mapping->end - sample->address < COLD_SPAN)
		return NAME_COLD;
	return find_image(atlas, process, mapping, sample, &image) ? image.file->name :
								     mapping->file->name;
}

void data_keys_fill(struct data_keys *data, struct atlas *atlas, unsigned int keys,
		    struct place *place)
{
	const struct sample *sample = place->sample;
	unsigned int flags = sample->flags;

	if (flags & SAMPLE_GUEST || !(flags & (SAMPLE_ADDRESS | SAMPLE_COLD))) {
		fill_all(place, flags & SAMPLE_OVERFLOW ? NAME_OVERFLOW : NAME_UNKNOWN);
	} else if (flags & SAMPLE_COLD) {
		fill_all(place, NAME_COLD);
		if (keys & KEY_BIT(KEY_DATA_OBJECT))
			place->keys[KEY_DATA_OBJECT].text = text_cast(cold_object(atlas, sample));
	} else {
		fill_all(place, NAME_UNKNOWN);
		place->keys[KEY_DATA_OFFSET].number = sample->address % CACHELINE_BYTES;
		if (is_kernel_address(sample->address))
			fill_kernel(data, atlas, keys, place);
		else
			fill_user(data, atlas, keys, place);
	}
	if (keys & KEY_BIT(KEY_PAGE_SIZE) && sample->page_size)
		place->keys[KEY_PAGE_SIZE].text =
			text_cast(spell_page_size(&data->page_size, sample->page_size));
}

static bool keep_segment(void *item, void *ctx)
{
	const struct segment *segment = item;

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
	phrase_release(&data->symbol);
	phrase_release(&data->member);
	phrase_release(&data->cacheline);
	phrase_release(&data->page_size);
	hashset_clear(&data->segments, free);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/log_code.h"

#include <stdio.h>

#include "agent/layout.h"
#include "cli/log_object.h"

struct log_code {
	const struct dump *dump;
	const struct row *row;
	struct log_objects files;
	int64_t object; /* of the last sample */
};

static void take_object(void *ctx, struct sample *sample)
{
	((struct log_code *)ctx)->object = sample->keys[KEY_OBJECT].number;
}

static const char *key_of(const struct row_entry *at, enum key key)
{
	return text_chars(hist_entry_key(at->entry, key).text);
}

/* Of NAME+0xADDRESS. */
static uint64_t address_in(const char *text)
{
	const char *plus = strrchr(text, '+');

	return plus && !strncmp(plus, "+0x", 3) ? strtoull(plus + 1, NULL, 16) : ADDRESS_UNKNOWN;
}

static const char *path_of(const struct dump *dump, const char *build_id)
{
	const struct unnamed_object *object;

	for (size_t cursor = 0; (object = hashset_next(&dump->objects.set, &cursor));)
		if (!strcmp(object->build_id, build_id))
			return text_chars(object->path);
	return "";
}

/* The resolver's number for the file that holds the entry's instruction, or NUMBER_UNKNOWN. */
static int64_t find_object(struct log_code *code, const struct row_entry *at)
{
	const char *place = key_of(at, KEY_CODE_ADDRESS);
	char build_id[2 * MAX_BUILD_ID + 1] = "";

	sscanf(place, "%40[0-9a-f]", build_id);
	code->object = NUMBER_UNKNOWN;
	log_objects_sample(&code->files, build_id, path_of(code->dump, build_id),
			   address_in(place));
	return code->object;
}

/* Gives the one row of @hist the instructions whose file is here. The others go to @left. */
static int place_entries(struct log_code *code, struct hist *hist, struct row *left)
{
	const struct row *row = code->row;
	union value keys[KEY_COUNT];
	int ret = 0;

	for (int key = 0; key < KEY_COUNT; key++)
		if (row->keys & KEY_BIT(key))
			keys[key] = row_key(row, key);
	for (const struct row_entry *at = row->entries;
	     !ret && at < row->entries + row->entry_count; at++) {
		keys[KEY_OBJECT].number = find_object(code, at);
		keys[KEY_INSTRUCTION].number = (int64_t)address_in(key_of(at, KEY_CODE_ADDRESS));
		if (keys[KEY_OBJECT].number == NUMBER_UNKNOWN)
			left->entries[left->entry_count++] = *at;
		else
			ret = hist_add_instruction(hist, keys, hist_entry_tally(at->entry));
	}
	return ret;
}

static int compare_builds(const struct row_entry *a, const struct row_entry *b)
{
	const char *left = key_of(a, KEY_CODE_ADDRESS);

	return strncmp(left, key_of(b, KEY_CODE_ADDRESS), strcspn(left, "+") + 1);
}

static int by_place(const void *a, const void *b)
{
	return compare_builds(a, b) ?:
				      COMPARE(address_in(key_of(a, KEY_SYMOFF)),
					      address_in(key_of(b, KEY_SYMOFF)));
}

static struct listing_line *new_line(struct listing *listing, enum line_kind kind)
{
	listing->lines[listing->count] = (struct listing_line){ kind };
	return &listing->lines[listing->count++];
}

static int add_source(struct listing *listing, const char *srcline)
{
	struct listing_line *line = new_line(listing, LINE_SOURCE);
	const char *colon = strrchr(srcline, ':');
	char file[MAX_LISTING_LINE];

	line->number = strtoul(colon + 1, NULL, 10);
	line->file =
		text_dup(text_format(file, sizeof(file), "%.*s", (int)(colon - srcline), srcline));
	return line->file ? 0 : -ENOMEM;
}

/* In place of its disassembly, an instruction shows the member that it touches. */
static int add_instruction(struct listing *listing, const struct row_entry *at, bool is_first)
{
	const char *srcline = key_of(at, KEY_SRCLINE), *field = key_of(at, KEY_DATA_FIELD);
	bool has_source = strchr(srcline, ':');
	struct listing_line *line;

	if (has_source && (is_first || strcmp(srcline, key_of(at - 1, KEY_SRCLINE))) &&
	    add_source(listing, srcline))
		return -ENOMEM;
	line = new_line(listing, LINE_INSTRUCTION);
	line->address = address_in(key_of(at, KEY_SYMOFF));
	line->tally = &listing->tallies[line - listing->lines];
	line->has_source = has_source;
	listing->end = MAX(listing->end, line->address + 1);
	line->text =
		*field == '[' ? NULL : text_dup(hist_entry_key(at->entry, KEY_DATA_FIELD).text);
	return line->text || *field == '[' ? 0 : -ENOMEM;
}

/* Lists @count entries of one build by their offsets in the function. */
static int list_from_log(struct listing *listing, const struct row *row,
			 const struct row_entry *entries, size_t count)
{
	*listing = (struct listing){
		text_dup(row_key(row, KEY_SYM).text),
		text_dup(row_key(row, KEY_DSO).text),
		NUMBER_UNKNOWN,
		.why_unreadable =
			" without the file that ran, so these are the log's offsets; --symfs says where a program's file is",
		.lines = calloc(2 * count, sizeof(*listing->lines)),
		.tallies = calloc(2 * count, sizeof(*listing->tallies)),
	};
	if (!listing->name || !listing->dso || !listing->lines || !listing->tallies)
		return -ENOMEM;
	for (const struct row_entry *at = entries; at < entries + count; at++) {
		if ((at == entries || by_place(at - 1, at)) &&
		    add_instruction(listing, at, at == entries))
			return -ENOMEM;
		tally_add(&listing->tallies[listing->count - 1], hist_entry_tally(at->entry));
		tally_add(&listing->total, hist_entry_tally(at->entry));
	}
	return 0;
}

static int add_builds(struct annotation *annotation, const struct row *left, size_t limit)
{
	struct listing *listings = reallocarray(annotation->listings, limit, sizeof(*listings));
	int ret = listings ? 0 : -ENOMEM;

	annotation->listings = listings ?: annotation->listings;
	qsort(left->entries, left->entry_count, sizeof(*left->entries), by_place);
	for (size_t first = 0, end; !ret && first < left->entry_count; first = end) {
		end = first + 1;
		while (end < left->entry_count &&
		       !compare_builds(&left->entries[first], &left->entries[end]))
			end++;
		if (annotation->count == limit)
			annotation->omitted++;
		else
			ret = list_from_log(&listings[annotation->count++], left,
					    &left->entries[first], end - first);
	}
	return ret;
}

/* From the files that are here; @left gets the entries of the others. */
static int annotate_files(struct log_code *code, struct row *left, size_t limit,
			  struct annotation **out)
{
	struct row_entry entry = { 0 };
	struct row placed = { .keys = code->row->keys, .entries = &entry };
	struct hist *hist = NULL;
	int ret = hist_new((struct hist_shape){ placed.keys, BIT(DETAIL_INSTRUCTIONS) }, &hist);

	ret = ret ?: place_entries(code, hist, left);
	if (!ret) {
		entry.entry = hist_next(hist, &(size_t){ 0 });
		placed.entry_count = !!entry.entry;
		ret = (placed.keys & KEY_BIT(KEY_SYM) ? annotation_new : layout_annotation_new)(
			code->files.resolver, &placed, limit, ANNOTATION_PATIENCE_NS, out);
	}
	hist_free(hist);
	return ret;
}

int log_annotation_new(const struct agent_options *options, const struct dump *dump,
		       const struct row *row, size_t limit, struct annotation **out,
		       struct error *err)
{
	struct log_code code = { dump, row };
	struct row left = { .keys = row->keys,
			    .entries = calloc(row->entry_count, sizeof(*left.entries)) };
	struct annotation *annotation = NULL;
	int ret = left.entries ? log_objects_open(&code.files, options, KEY_BIT(KEY_OBJECT),
						  take_object, &code, err) :
				 -ENOMEM;

	ret = ret ?: annotate_files(&code, &left, limit, &annotation);
	if (!ret && row->keys & KEY_BIT(KEY_SYM))
		ret = add_builds(annotation, &left, limit);
	else if (!ret && !annotation->count)
		ret = fail(
			err, -ENOENT,
			"a layout needs the build of %s that ran; give --symfs the folder that has it, or use `memlens report -s data_field`",
			text_chars(row_key(row, KEY_DSO).text));
	else if (!ret && left.entry_count)
		notice("warning: a build of %s that ran is not here, and its samples are left out; give --symfs the folder that has it",
		       text_chars(row_key(row, KEY_DSO).text));
	log_objects_release(&code.files);
	free(left.entries);
	if (ret) {
		annotation_free(annotation);
		return ret == -ENOMEM ? fail_memory(err) : ret;
	}
	annotation_sort(annotation);
	*out = annotation;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/code_keys.h"

#include <string.h>

#include "attribute/key_text.h"
#include "attribute/missing_names.h"
#include "util/error.h"

#define NAME_KEYS (KEY_BIT(KEY_SYM) | KEY_BIT(KEY_SYMOFF) | KEY_BIT(KEY_INLINED))

static void apply_blame(const struct blame *blame, enum ip_rule rule, struct access *access)
{
	if (rule == IP_AS_IS || (rule == IP_FAULT && access->bucket[GROUP_OP] == OP_EXEC))
		return;
	/* These index tables, and the symbolizer is not trusted. */
	access->bucket[GROUP_OP] = MIN(blame->op, OP_OTHER);
	access->locked = blame->locked;
	access->size = blame->size ?: access->size;
}

static const struct text *spell_offset(struct buffer *text, const struct text *name,
				       uint64_t offset)
{
	key_text_add(text, name);
	key_text_add(text, TEXT("+"));
	buffer_add_number(text, offset, 16);
	return key_text_finish(text);
}

/* @answer is NULL without an object. With the offset, whoever has the file can find the function.
 */
static void fill_names(struct locator *locator, unsigned int keys, const struct location *location,
		       const struct answer *answer, struct buffer *text, struct sample *sample)
{
	const struct text *name = answer ? answer_text(answer) : NULL;
	bool by_offset = location->by_offset ||
			 (answer && (answer->status == NOT_YET || answer->flags & ANSWER_STARVED));
	union value *values = sample->keys;
	bool shown;

	values[KEY_SYM].text = name ?: TEXT(NAME_UNKNOWN);
	values[KEY_SYMOFF].text = TEXT(NAME_UNKNOWN);
	if (!name_is_missing(answer)) {
		if (keys & KEY_BIT(KEY_SYMOFF))
			values[KEY_SYMOFF].text = spell_offset(
				text, name,
				location->address - MIN(answer->start, location->address));
		return;
	}
	by_offset &= !name;
	shown = location->dso && (by_offset || keys & KEY_BIT(KEY_SYMOFF));
	sample->flags |= SAMPLE_UNNAMED;
	missing_name_note(locator, sample, location, answer,
			  MISSING_SAMPLED | (shown ? MISSING_SHOWN : 0));
	if (shown)
		values[KEY_SYMOFF].text = spell_offset(text, location->dso, location->address);
	if (shown && by_offset)
		values[KEY_SYM].text = values[KEY_SYMOFF].text;
}

/* The dump's objects say where the file with that build id was. */
static void fill_code_address(struct locator *locator, const struct location *location,
			      struct buffer *text, struct sample *sample)
{
	const struct object *object = location->object;
	char hex[2 * MAX_BUILD_ID + 1];

	sample->keys[KEY_CODE_ADDRESS].text = TEXT(NAME_UNKNOWN);
	if (!object || object->local || !object->build_id.size || !location->file)
		return;
	build_id_hex(&object->build_id, hex);
	sample->keys[KEY_CODE_ADDRESS].text = spell_offset(text, text_cast(hex), location->address);
	missing_name_note(locator, sample, location, NULL, 0);
}

static void fill_overflow(enum ip_rule rule, struct sample *sample)
{
	union value *values = sample->keys;

	values[KEY_DSO].text = values[KEY_SYM].text = TEXT(NAME_OVERFLOW);
	values[KEY_SYMOFF].text = values[KEY_SRCLINE].text = TEXT(NAME_OVERFLOW);
	values[KEY_DATA_TYPE].text = values[KEY_DATA_FIELD].text = TEXT(NAME_OVERFLOW);
	values[KEY_INLINED].text = values[KEY_APP_LINE].text = TEXT(NAME_OVERFLOW);
	values[KEY_CODE_ADDRESS].text = TEXT(NAME_OVERFLOW);
	values[KEY_OBJECT].number = values[KEY_INSTRUCTION].number = NUMBER_UNKNOWN;
	apply_blame(&(struct blame){ .op = OP_OTHER }, rule, &sample->access);
}

static const struct text *find_type(struct locator *locator, const struct location *instruction,
				    enum topic topic)
{
	const struct answer *answer = locator_ask_at(locator, instruction, topic);

	if (answer->status == NO_SPLIT_DWARF && !locator->lacks_split_dwarf) {
		notice("the data types of %s, and perhaps of others, are unknown, since its split DWARF was not found; put the .dwo files or the .dwp file of this build beside it",
		       text_chars(instruction->object->name));
		locator->lacks_split_dwarf = true;
	}
	return answer_text(answer);
}

/* @instruction is NULL if we cannot tell which one made the access. */
static void fill_types(struct locator *locator, unsigned int keys,
		       const struct location *instruction, struct sample *sample)
{
	unsigned int op = sample->access.bucket[GROUP_OP];

	for (int key = KEY_DATA_TYPE; key <= KEY_DATA_FIELD; key++) {
		const struct text *name = op == OP_NONE || op == OP_EXEC ? TEXT(NAME_NONE) : NULL;

		if (!name && instruction && keys & KEY_BIT(key))
			name = find_type(locator, instruction,
					 key == KEY_DATA_TYPE ? TOPIC_DATA_TYPE : TOPIC_DATA_FIELD);
		sample->keys[key].text = name ?: TEXT(NAME_UNKNOWN);
	}
}

bool code_keys_blame(struct locator *locator, enum ip_rule rule, struct location *location,
		     struct blame *blame)
{
	const struct answer *blamed;

	if (rule == IP_AS_IS)
		return true;
	blamed = locator_ask(locator, location->object,
			     (struct question){ location->address, TOPIC_BLAME, rule });
	if (!blamed->status) {
		memcpy(blame, blamed->data, sizeof(*blame));
		location->address -= MIN(location->address - blame->address, MAX_STEP_BACK);
	}
	return blamed->status != NOT_YET;
}

/* The system's own code, such as malloc or the step of a map's iterator, with or without DWARF. */
static bool is_runtime(const struct text *dso)
{
	static const char *const prefixes[] = { "libc.so", "libm.so", "libstdc++.so", "libc++.so",
						"libgcc_s", "ld-linux", "ld-musl", "[vdso",
						/* The files of glibc before 2.34. */
						"libc-2.", "libm-2.", "libpthread-2.", "ld-2." };

	for (size_t i = 0; dso && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(text_chars(dso), prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* A library's function that was not inlined leaves it to its callers, as far as they have lines. */
static const struct text *find_app_line(struct locator *locator, const struct sample *sample,
					const struct location *location)
{
	unsigned int depth = sample->stack && !sample->kernel_depth ? sample->user_depth : 0;
	struct location frame = *location;

	for (unsigned int i = 0; i < depth; i++) {
		const struct answer *answer;

		if (i)
			locator_find(locator, sample, sample->stack[i] - 1, false, &frame);
		if (!frame.object)
			break;
		if (is_runtime(frame.dso))
			continue;
		answer = locator_ask_at(locator, &frame, TOPIC_APP_LINE);
		if (answer->status)
			break;
		if (!(answer->flags & ANSWER_SYSTEM))
			return answer_text(answer);
	}
	return answer_text(locator_ask_at(locator, location, TOPIC_APP_LINE));
}

/* Without a @location, the keys get what they have where there is no DWARF. */
static void fill_from_dwarf(struct locator *locator, unsigned int keys,
			    const struct location *location, struct sample *sample)
{
	const struct text *srcline = NULL, *app_line = NULL, *inlined = NULL;
	union value *values = sample->keys;

	if (location && keys & KEY_BIT(KEY_APP_LINE))
		app_line = find_app_line(locator, sample, location);
	if (location && keys & KEY_BIT(KEY_SRCLINE))
		srcline = answer_text(locator_ask_at(locator, location, TOPIC_SRCLINE));
	if (location && keys & KEY_BIT(KEY_INLINED))
		inlined = answer_text(
			locator_ask(locator, location->object,
				    (struct question){ location->address, TOPIC_INLINED, 1 }));
	values[KEY_SRCLINE].text = srcline ?: TEXT(NAME_UNKNOWN);
	values[KEY_APP_LINE].text = app_line ?: TEXT(NAME_UNKNOWN);
	if (keys & KEY_BIT(KEY_INLINED))
		values[KEY_INLINED].text = inlined ?: values[KEY_SYM].text;
}

/*
 * @name is NULL if no key shows it. All read-only code of a file then has the same keys. That does
 * not hold for the kernel or for writable code, where modules and JITs have a dso of their own.
 */
static void note_extent(struct locator *locator, const struct location *location,
			const struct answer *name)
{
	if (!location_lasts(location))
		return;
	if (!name && location->file && !location->writable) {
		locator->same_before = locator->same_after = UINT64_MAX;
	} else if (name && !name->status &&
		   (name->flags & (ANSWER_RANGE | ANSWER_STARVED)) == ANSWER_RANGE) {
		locator->same_before = location->address - name->start;
		locator->same_after = name->end - location->address;
	}
}

void code_keys_fill(struct locator *locator, unsigned int keys, enum ip_rule rule,
		    struct buffer text[2], struct sample *sample)
{
	bool kernel = sample->flags & SAMPLE_KERNEL;
	const struct answer *name = NULL;
	struct blame blame = { .op = OP_OTHER };
	union value *values = sample->keys;
	bool placed = false;
	struct location location;

	if (sample->flags & SAMPLE_OVERFLOW) {
		fill_overflow(rule, sample);
		return;
	}
	locator_find(locator, sample, sample->ip, kernel, &location);
	if (location.object) {
		/* The blamed instruction is in the function of the IP, so both are asked at once.
		 */
		if (keys & NAME_KEYS)
			name = locator_ask_at(locator, &location, TOPIC_NAME);
		if (kernel)
			location.dso =
				answer_text(locator_ask_at(locator, &location, TOPIC_MODULE)) ?:
					location.dso;
		if (rule == IP_AS_IS)
			note_extent(locator, &location, name);
		placed = code_keys_blame(locator, rule, &location, &blame);
	}
	apply_blame(&blame, rule, &sample->access);
	values[KEY_DSO].text = location.dso ?: TEXT(NAME_UNKNOWN);
	values[KEY_OBJECT].number = location.object ? location.object->number : NUMBER_UNKNOWN;
	values[KEY_INSTRUCTION].number = (int64_t)location.address;
	if (keys & TYPE_KEYS)
		fill_types(locator, keys,
			   location.object && (rule != IP_AFTER || blame.op != OP_OTHER) ?
				   &location :
				   NULL,
			   sample);
	if (keys & NAME_KEYS)
		fill_names(locator, keys, &location, name, &text[0], sample);
	if (keys & KEY_BIT(KEY_CODE_ADDRESS))
		fill_code_address(locator, &location, &text[1], sample);
	fill_from_dwarf(locator, keys, placed ? &location : NULL, sample);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/code_keys.h"

#include "resolve/cache/sites.h"

#define NAME_KEYS (KEY_BIT(KEY_SYM) | KEY_BIT(KEY_SYMOFF))

static void apply_blame(const struct blame *blame, enum ip_rule rule, struct access *access)
{
	if (rule == IP_AS_IS || (rule == IP_FAULT && access->bucket[GROUP_OP] == OP_EXEC))
		return;
	access->bucket[GROUP_OP] = blame->op;
	access->locked = blame->locked;
	access->size = blame->size ?: access->size;
}

static const char *spell_offset(struct phrase *text, const char *name, uint64_t offset)
{
	phrase_add(text, name);
	phrase_add(text, "+");
	phrase_add_hex(text, offset);
	return phrase_finish(text);
}

static void fill_names(unsigned int keys, const struct location *location,
		       const struct function_name *name, struct phrase *text, struct place *place)
{
	/* With the offset, whoever has the right file can still find the function. */
	bool by_offset = location->refused || (location->object && location->object->denied);
	union value *values = place->keys;

	place->unnamed = !name;
	values[KEY_SYM].text = text_cast(name ? name->text : NAME_UNKNOWN);
	values[KEY_SYMOFF].text = text_cast(NAME_UNKNOWN);
	if (name && keys & KEY_BIT(KEY_SYMOFF))
		values[KEY_SYMOFF].text =
			text_cast(spell_offset(text, name->text, location->address - name->start));
	if (name || !location->dso || !(by_offset || keys & KEY_BIT(KEY_SYMOFF)))
		return;
	values[KEY_SYMOFF].text = text_cast(spell_offset(text, location->dso, location->address));
	if (by_offset)
		values[KEY_SYM].text = values[KEY_SYMOFF].text;
}

static void fill_overflow(enum ip_rule rule, struct place *place)
{
	union value *values = place->keys;

	values[KEY_DSO].text = values[KEY_SYM].text = text_cast(NAME_OVERFLOW);
	values[KEY_SYMOFF].text = values[KEY_SRCLINE].text = text_cast(NAME_OVERFLOW);
	values[KEY_OBJECT].number = values[KEY_INSTRUCTION].number = NUMBER_UNKNOWN;
	apply_blame(&(struct blame){ .op = OP_OTHER }, rule, &place->access);
}

void code_keys_fill(struct atlas *atlas, unsigned int keys, enum ip_rule rule, struct phrase *text,
		    struct place *place)
{
	const struct sample *sample = place->sample;
	bool kernel = sample->flags & SAMPLE_KERNEL;
	const struct function_name *name = NULL;
	union value *values = place->keys;
	struct blame blame = { .op = OP_OTHER };
	const char *srcline = NULL;
	struct location location;

	if (sample->flags & SAMPLE_OVERFLOW) {
		fill_overflow(rule, place);
		return;
	}
	atlas_locate(atlas, sample, sample->ip, kernel, &location);
	if (location.object) {
		object_trim(location.object);
		blame = sites_blame(location.object, location.address, rule);
		location.address = blame.address;
		/* Only its symbol tells which module a live kernel address is in. */
		if (keys & NAME_KEYS || kernel)
			name = sites_name(location.object, location.address);
		if (keys & KEY_BIT(KEY_SRCLINE))
			srcline = sites_srcline(location.object, location.address);
	}
	apply_blame(&blame, rule, &place->access);
	if (name && name->dso)
		location.dso = name->dso;
	values[KEY_DSO].text = text_cast(location.dso ?: NAME_UNKNOWN);
	values[KEY_OBJECT].number = location.object ? location.object->number : NUMBER_UNKNOWN;
	values[KEY_INSTRUCTION].number = (int64_t)location.address;
	values[KEY_SRCLINE].text = text_cast(srcline ?: NAME_UNKNOWN);
	if (keys & NAME_KEYS)
		fill_names(keys, &location, name, text, place);
}

static void add_frame(struct atlas *atlas, const struct sample *sample, uint64_t address,
		      bool kernel, struct phrase *text)
{
	const struct function_name *name = NULL;
	struct location location;

	atlas_locate(atlas, sample, address, kernel, &location);
	if (location.object) {
		object_trim(location.object);
		name = sites_name(location.object, location.address);
	}
	if (name) {
		phrase_add_bytes(text, name->text, name->length);
	} else if (!location.dso || *location.dso == '[') {
		phrase_add(text, location.dso ?: NAME_UNKNOWN);
	} else {
		phrase_add(text, "[");
		phrase_add(text, location.dso);
		phrase_add(text, "]");
	}
}

const char *code_keys_stack(struct atlas *atlas, const struct sample *sample, struct phrase *text)
{
	unsigned int depth = sample->stack ? sample->kernel_depth + sample->user_depth : 0;

	if (sample->flags & SAMPLE_OVERFLOW)
		return NAME_OVERFLOW;
	if (!depth)
		add_frame(atlas, sample, sample->ip, sample->flags & SAMPLE_KERNEL, text);
	for (unsigned int i = 0; i < depth; i++) {
		/* A call may be a function's last instruction, and return to another's first. */
		bool returns = i && i != sample->kernel_depth;

		if (i)
			phrase_add(text, "\n");
		add_frame(atlas, sample, sample->stack[i] - returns, i < sample->kernel_depth,
			  text);
	}
	return phrase_finish(text);
}

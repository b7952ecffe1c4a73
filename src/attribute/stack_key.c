// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/stack_key.h"

#include <stdlib.h>
#include <string.h>

#include "attribute/code_keys.h"
#include "attribute/key_text.h"
#include "attribute/missing_names.h"

#define MAX_CALLER_BYTES (512 << 10)

/* BPF changes .image or .layout with the mappings, so equal places have equal names. */
struct frame_place {
	uint64_t address;
	uint32_t image, layout; /* 0 in the kernel */
	int64_t pid;
};

/* The stacks of one drain have some twenty frames for each distinct one. */
struct caller {
	struct frame_place place;
	size_t size;
	bool is_nameless; /* and then it is followed by a struct unnamed_code */
	char text[];
};

static void add_inline_frames(struct locator *locator, struct location location, enum ip_rule rule,
			      struct buffer *text)
{
	struct object *object = location.object;
	const struct answer *answer;

	if (!object || object->local || object->pid ||
	    !code_keys_blame(locator, rule, &location, &(struct blame){ 0 }))
		return;
	answer = locator_ask_at(locator, &location, TOPIC_INLINED_IF_SPARE);
	if (answer->status == -E2BIG && !locator->lacks_inline_frames) {
		notice("the stacks of %s, and perhaps of others, lack inline frames, since too little memory is left for DWARF; raise --max-memory to get them",
		       text_chars(object->name));
		locator->lacks_inline_frames = true;
	}
	if (answer->status || !answer->data[0])
		return;
	key_text_add(text, answer_text(answer));
	key_text_add(text, TEXT("\n"));
}

/* True if the frame has a name that also holds for other samples. */
static bool add_frame(struct locator *locator, struct sample *sample, uint64_t address, bool kernel,
		      enum ip_rule rule, struct buffer *text)
{
	const struct text *name = NULL;
	struct location location;

	locator_find(locator, sample, address, kernel, &location);
	if (location.object) {
		const struct answer *answer = locator_ask_at(locator, &location, TOPIC_NAME);

		name = answer_text(answer);
		if (name && name_is_missing(answer))
			missing_name_note(locator, sample, &location, answer, 0);
	}
	add_inline_frames(locator, location, rule, text);
	if (name || !location.dso || *text_chars(location.dso) == '[') {
		key_text_add(text, name ?: location.dso ?: TEXT(NAME_UNKNOWN));
	} else {
		key_text_add(text, TEXT("["));
		key_text_add(text, location.dso);
		key_text_add(text, TEXT("]"));
	}
	return name && location_lasts(&location);
}

static bool is_at(const void *caller, const void *place)
{
	return !memcmp(caller, place, sizeof(struct frame_place));
}

static uint64_t hash_place(const struct frame_place *place)
{
	return hash_number(place->address +
			   hash_number((uint64_t)place->image << 32 | place->layout));
}

/* Keeps the text from byte @start on. @code may be NULL. */
static void remember(struct stack_key *key, const struct frame_place *place, size_t start,
		     const struct unnamed_code *code)
{
	size_t size = key->text.size - start;
	size_t bytes = sizeof(struct caller) + size + (code ? sizeof(*code) : 0);
	struct caller *caller;

	if (key->text.failed || key->caller_bytes + bytes > MAX_CALLER_BYTES)
		return;
	caller = hashset_adopt(&key->callers, hash_place(place), malloc(bytes), free);
	if (!caller)
		return;
	key->caller_bytes += bytes;
	*caller = (struct caller){ *place, size, code };
	memcpy(caller->text, key->text.bytes + start, size);
	if (code)
		memcpy(caller->text + size, code, sizeof(*code));
}

static void add_caller(struct stack_key *key, struct locator *locator, struct sample *sample,
		       uint64_t address, bool kernel)
{
	struct frame_place place = kernel ? (struct frame_place){ address } :
					    (struct frame_place){ address, sample->image,
								  sample->layout, sample->pid };
	const struct caller *caller =
		hashset_find(&key->callers, hash_place(&place), is_at, &place);
	size_t start = key->text.size, codes = sample->unnamed_count;
	bool waited = locator->waiting;
	struct unnamed_code code;

	if (caller) {
		buffer_add(&key->text, caller->text, caller->size);
		if (caller->is_nameless)
			missing_name_add(locator, sample,
					 memcpy(&code, caller->text + caller->size, sizeof(code)));
		return;
	}
	locator->waiting = false;
	if (add_frame(locator, sample, address, kernel, IP_AS_IS, &key->text) && !locator->waiting)
		remember(key, &place, start,
			 sample->unnamed_count > codes ? &sample->unnamed[codes] : NULL);
	locator->waiting |= waited;
}

const struct text *stack_key_spell(struct stack_key *key, struct locator *locator,
				   struct sample *sample, enum ip_rule rule)
{
	unsigned int depth = sample->stack ? sample->kernel_depth + sample->user_depth : 0;
	struct buffer *text = &key->text;

	if (sample->flags & SAMPLE_OVERFLOW)
		return TEXT(NAME_OVERFLOW);
	if (!depth)
		add_frame(locator, sample, sample->ip, sample->flags & SAMPLE_KERNEL, rule, text);
	for (unsigned int i = 0; i < depth; i++) {
		/* A call may be a function's last instruction, and return to another's first. */
		uint64_t address = sample->stack[i] - (i && i != sample->kernel_depth);
		bool kernel = i < sample->kernel_depth;

		if (i)
			buffer_add(text, "\n", 1);
		/* Only BPF tells address spaces apart, and a guest's frames have no names. */
		if (i && sample->image && !(sample->flags & SAMPLE_GUEST))
			add_caller(key, locator, sample, address, kernel);
		else
			add_frame(locator, sample, address, kernel,
				  !i && address == sample->ip ? rule : IP_AS_IS, text);
	}
	if (sample->flags & SAMPLE_INCOMPLETE)
		key_text_add(text, TEXT("\n[incomplete]"));
	return key_text_finish(text);
}

void stack_key_forget(struct stack_key *key)
{
	hashset_clear(&key->callers, free);
	key->caller_bytes = 0;
}

void stack_key_release(struct stack_key *key)
{
	stack_key_forget(key);
	buffer_release(&key->text);
}

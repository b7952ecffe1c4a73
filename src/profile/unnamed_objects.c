// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/unnamed_objects.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ADDRESSES 8192

static void free_object(void *item)
{
	struct unnamed_object *object = item;

	text_free(object->dso);
	text_free(object->path);
	hashset_clear(&object->addresses, NULL);
	free(object);
}

static bool is_like(const void *item, const void *key)
{
	const struct unnamed_object *object = item, *like = key;

	return object->by_file_offset == like->by_file_offset &&
	       !strcmp(object->build_id, like->build_id) && !text_compare(object->dso, like->dso);
}

/* Of the name alone, so that namesakes can be found. */
static uint64_t hash_of(const struct unnamed_object *object)
{
	return hash_bytes(text_chars(object->dso), strlen(text_chars(object->dso)), 0);
}

static struct unnamed_object *object_new(const struct unnamed_object *like)
{
	struct unnamed_object *object = malloc(sizeof(*object));

	if (!object)
		return NULL;
	*object = (struct unnamed_object){ text_dup(like->dso), text_dup(like->path),
					   .by_file_offset = like->by_file_offset };
	memcpy(object->build_id, like->build_id, sizeof(object->build_id));
	if (object->dso && object->path)
		return object;
	free_object(object);
	return NULL;
}

struct unnamed_object *unnamed_objects_get(struct unnamed_objects *objects,
					   const struct unnamed_object *like)
{
	struct unnamed_object *object = hashset_find(&objects->set, hash_of(like), is_like, like);

	if (!object && objects->set.count < MAX_UNNAMED_OBJECTS)
		object = hashset_adopt(&objects->set, hash_of(like), object_new(like), free_object);
	objects->incomplete |= !object;
	return object;
}

static bool shows(const struct unnamed_object *object, uint64_t address)
{
	return hashset_find(&object->addresses, hash_number(address), NULL, NULL);
}

static void add_address(struct unnamed_objects *objects, struct unnamed_object *object,
			uint64_t address)
{
	if (shows(object, address))
		return;
	if (objects->addresses >= MAX_ADDRESSES || address == UINT64_MAX ||
	    hashset_add(&object->addresses, hash_number(address), (void *)~address))
		object->shows_more = true;
	else
		objects->addresses++;
}

void unnamed_objects_add(struct unnamed_objects *objects, const struct unnamed_code *code,
			 uint64_t samples)
{
	struct unnamed_object like = { code->dso, .by_file_offset = code->by_file_offset }, *object;
	char path[PATH_MAX];

	for (size_t i = 0; i < code->build_id_size; i++) {
		like.build_id[2 * i] = "0123456789abcdef"[code->build_id[i] >> 4];
		like.build_id[2 * i + 1] = "0123456789abcdef"[code->build_id[i] & 15];
	}
	object = hashset_find(&objects->set, hash_of(&like), is_like, &like);
	if (!object) {
		like.path = text_escape(code->path, TEXT_NAME, path, sizeof(path));
		object = unnamed_objects_get(objects, &like);
	}
	if (object && code->is_sampled)
		object->samples[code->cause] += (double)samples;
	if (object && code->is_shown)
		add_address(objects, object, code->address);
}

void unnamed_objects_merge(struct unnamed_objects *into, const struct unnamed_objects *from)
{
	const struct unnamed_object *part;
	size_t cursor = 0;

	into->incomplete |= from->incomplete;
	while ((part = hashset_next(&from->set, &cursor))) {
		struct unnamed_object *sum = unnamed_objects_get(into, part);
		const void *item;

		if (!sum)
			continue;
		sum->shows_more |= part->shows_more;
		for (int cause = 0; cause < UNNAMED_CAUSES; cause++)
			sum->samples[cause] += part->samples[cause];
		for (size_t at = 0; (item = hashset_next(&part->addresses, &at));)
			add_address(into, sum, unnamed_address(item));
	}
}

struct object_decay {
	struct unnamed_objects *objects;
	double factor;
};

static bool keep_faded(void *item, void *ctx)
{
	const struct object_decay *decay = ctx;
	struct unnamed_object *object = item;
	double left = 0;

	for (int cause = 0; cause < UNNAMED_CAUSES; cause++)
		left += object->samples[cause] *= decay->factor;
	if (left >= 1)
		return true;
	decay->objects->addresses -= object->addresses.count;
	free_object(object);
	return false;
}

void unnamed_objects_decay(struct unnamed_objects *objects, double factor)
{
	hashset_filter(&objects->set, keep_faded, &(struct object_decay){ objects, factor });
}

void unnamed_objects_clear(struct unnamed_objects *objects)
{
	hashset_clear(&objects->set, free_object);
	*objects = (struct unnamed_objects){ 0 };
}

struct clash {
	const struct unnamed_object *object;
	const uint64_t *address;
};

static bool is_clash(const void *item, const void *key)
{
	const struct unnamed_object *other = item;
	const struct clash *clash = key;

	return other != clash->object &&
	       (other->shows_more ||
		(clash->address ? shows(other, *clash->address) : other->addresses.count));
}

bool unnamed_objects_clash(const struct unnamed_objects *objects,
			   const struct unnamed_object *object, const uint64_t *address)
{
	return objects->incomplete || hashset_find(&objects->set, hash_of(object), is_clash,
						   &(struct clash){ object, address });
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/objects_field.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Those that are its own alone. */
static json_t *encode_addresses(const struct unnamed_objects *objects,
				const struct unnamed_object *object)
{
	json_t *list = json_array();
	const void *item;

	for (size_t cursor = 0; (item = hashset_next(&object->addresses, &cursor));) {
		uint64_t address = unnamed_address(item);

		if (!unnamed_objects_clash(objects, object, &address))
			json_push(&list, json_sprintf("0x%" PRIx64, address));
	}
	return list;
}

static json_t *encode_object(const struct unnamed_objects *objects,
			     const struct unnamed_object *object)
{
	json_t *json = json_object(), *causes = json_object();

	json_set(&json, LOG_DSO, json_text(object->dso));
	json_set(&json, LOG_PATH, json_text(object->path));
	json_set(&json, LOG_BUILD_ID,
		 *object->build_id ? json_string(object->build_id) : json_null());
	for (int cause = 0; cause < UNNAMED_CAUSES; cause++)
		if (object->samples[cause] > 0)
			json_set(&causes, unnamed_descs[cause].name,
				 json_count(object->samples[cause]));
	json_set(&json, LOG_CAUSES, causes);
	if (object->by_file_offset)
		json_set(&json, LOG_FILE_OFFSETS, json_true());
	else if (*object->build_id && unnamed_objects_clash(objects, object, NULL))
		json_set(&json, LOG_ADDRESSES, encode_addresses(objects, object));
	return json;
}

static int by_name(const void *a, const void *b)
{
	const struct unnamed_object *left = *(void *const *)a, *right = *(void *const *)b;

	return text_compare(left->dso, right->dso)	       ?:
		       strcmp(left->build_id, right->build_id) ?:
		       left->by_file_offset - right->by_file_offset;
}

void put_objects(json_t **head, const struct unnamed_objects *objects)
{
	const void *sorted[MAX_UNNAMED_OBJECTS];
	size_t count = objects->set.count, cursor = 0;
	json_t *list;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		sorted[i] = hashset_next(&objects->set, &cursor);
	qsort(sorted, count, sizeof(*sorted), by_name);
	list = json_array();
	for (size_t i = 0; i < count; i++)
		json_push(&list, encode_object(objects, sorted[i]));
	json_set(head, LOG_OBJECTS, list);
}

void read_objects(struct json_node *head, struct unnamed_objects *objects)
{
	for_each_element (json, node_get(head, LOG_OBJECTS)) {
		struct json_node *causes = node_get(json, LOG_CAUSES);
		char dso[PATH_MAX], path[PATH_MAX];
		struct unnamed_object *object, like = {
			text_escape(node_string_at(json, LOG_DSO), TEXT_MESSAGE, dso, sizeof(dso)),
			text_escape(node_string_at(json, LOG_PATH), TEXT_MESSAGE, path,
				    sizeof(path)),
			.by_file_offset = node_is(node_get(json, LOG_FILE_OFFSETS), NODE_TRUE),
		};

		sscanf(node_string_at(json, LOG_BUILD_ID), "%40[0-9a-f]", like.build_id);
		object = unnamed_objects_get(objects, &like);
		if (!object)
			continue;
		/* A log does not list every address that its rows show. */
		object->shows_more = true;
		objects->incomplete |= node_get(json, LOG_ADDRESSES) != NULL;
		for (int cause = 0; cause < UNNAMED_CAUSES; cause++) {
			struct json_node *samples = node_get(causes, unnamed_descs[cause].name);

			object->samples[cause] += is_count(samples) ? node_number(samples) : 0;
		}
	}
}

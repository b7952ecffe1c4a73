// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/resolver.h"

#include <stdlib.h>
#include <string.h>

#include "resolve/access_keys.h"
#include "resolve/cache/sites.h"
#include "resolve/code_keys.h"
#include "resolve/data_keys.h"
#include "resolve/owner/owners.h"
#include "util/text.h"

#define COMM_BYTES 64

struct resolver {
	struct resolver_options options;
	struct atlas atlas;
	struct owners owners;
	struct data_keys data;
	struct phrase offset, stack, mem;
	char raw_comm[COMM_BYTES], comm[4 * COMM_BYTES];
};

int resolver_new(const struct resolver_options *options, struct resolver **out, struct error *err)
{
	struct resolver *resolver = calloc(1, sizeof(*resolver));
	int code;

	if (!resolver)
		return fail_memory(err);
	resolver->options = *options;
	code = atlas_init(&resolver->atlas, &resolver->options, err);
	if (code) {
		resolver_free(resolver);
		return code;
	}
	resolver->owners.root_fd = resolver->atlas.tracker.own_root->fd;
	resolver->owners.live = options->live;
	*out = resolver;
	return 0;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	owners_clear(&resolver->owners);
	data_keys_release(&resolver->data);
	atlas_release(&resolver->atlas);
	phrase_release(&resolver->offset);
	phrase_release(&resolver->stack);
	phrase_release(&resolver->mem);
	free(resolver);
}

void resolver_sideband(struct resolver *resolver, const struct sideband *record)
{
	atlas_sideband(&resolver->atlas, record);
}

void resolver_settle(struct resolver *resolver, uint64_t time)
{
	atlas_settle(&resolver->atlas, time);
	owners_settle(&resolver->owners, time);
	data_keys_settle(&resolver->data, time);
}

bool resolver_take_news(struct resolver *resolver)
{
	bool news = resolver->atlas.has_news;

	resolver->atlas.has_news = false;
	return news;
}

static const char *comm_of(struct resolver *resolver, const struct sample *sample)
{
	struct threads *threads = &resolver->atlas.tracker.threads;
	const char *missing = sample->flags & SAMPLE_OVERFLOW ? NAME_OVERFLOW : NAME_UNKNOWN;

	if (!sample->comm)
		return threads_name(threads, sample->tid, sample->time)		?:
			       threads_name(threads, sample->pid, sample->time) ?:
										  missing;
	if (strcmp(raw_bytes(sample->comm), resolver->raw_comm)) {
		strncpy(resolver->raw_comm, raw_bytes(sample->comm),
			sizeof(resolver->raw_comm) - 1);
		text_escape(resolver->raw_comm, TEXT_NAME, resolver->comm, sizeof(resolver->comm));
	}
	return resolver->comm[0] ? resolver->comm : missing;
}

void resolver_resolve(struct resolver *resolver, const struct sample *sample, enum ip_rule rule,
		      struct place *place)
{
	unsigned int keys = resolver->options.keys;
	struct atlas *atlas = &resolver->atlas;
	union value *values = place->keys;

	place->sample = sample;
	place->access = sample->access;
	place->unnamed = false;
	values[KEY_PID].number = sample->pid;
	values[KEY_TID].number = sample->tid;
	values[KEY_CPU].number = sample->cpu;
	values[KEY_NODE].number = sample->node;
	values[KEY_DATA_NODE].number =
		sample->flags & SAMPLE_DATA_NODE ? sample->data_node : NUMBER_UNKNOWN;
	if (keys & KEY_BIT(KEY_COMM))
		values[KEY_COMM].text = text_cast(comm_of(resolver, sample));
	if (keys & OWNER_KEYS)
		owners_fill(&resolver->owners, keys, place);
	if (keys & KEY_BIT(KEY_STACK))
		values[KEY_STACK].text =
			text_cast(code_keys_stack(atlas, sample, &resolver->stack));
	if (keys & DATA_KEYS)
		data_keys_fill(&resolver->data, atlas, keys, place);
	/* Last: these point into an object, which loading another one might evict. */
	if (keys & CODE_KEYS || rule != IP_AS_IS)
		code_keys_fill(atlas, keys, rule, &resolver->offset, place);
	if (keys & DATA_KEYS && place->access.bucket[GROUP_OP] == OP_NONE)
		data_keys_fill_none(place);
	if (keys & KEY_BIT(KEY_MEM))
		values[KEY_MEM].text = text_cast(access_mem(&place->access, &resolver->mem));
	if (keys & KEY_BIT(KEY_LOCKED))
		values[KEY_LOCKED].text = text_cast(access_locked(&place->access));
}

int resolver_recipe(struct resolver *resolver, const struct sample *sample, struct recipe *recipe)
{
	struct location location;
	struct code *code;
	int err;

	atlas_locate(&resolver->atlas, sample, sample->ip, sample->flags & SAMPLE_KERNEL,
		     &location);
	/* Its mapping may be among the records that are still to come. */
	if (!location.dso && sample->pid > 0)
		return -ENOENT;
	*recipe = (struct recipe){ 0 };
	if (!location.object)
		return 0;
	object_trim(location.object);
	err = sites_code(location.object, &code);
	if (err)
		return err == -ENOTSUP ? 0 : err;
	*recipe = code_recipe(code, location.address);
	object_charge(location.object);
	return 0;
}

static struct object *loaded_object(struct resolver *resolver, int64_t object_number)
{
	struct object *object = objects_find(resolver->atlas.objects, object_number);

	if (!object || !object->table)
		return NULL;
	object_touch(object);
	return object;
}

int resolver_function(struct resolver *resolver, int64_t object_number, uint64_t address,
		      struct function *function)
{
	struct object *object = loaded_object(resolver, object_number);
	const struct function_name *name;

	if (!object ||
	    object->ops->function(object->table, address, &function->start, &function->end))
		return -ENOENT;
	name = sites_name(object, address);
	function->name = name ? name->text : NAME_UNKNOWN;
	function->dso = name && name->dso ? name->dso : object->name;
	if (sites_code(object, &function->code))
		function->code = NULL;
	return 0;
}

int resolver_srcline(struct resolver *resolver, int64_t object_number, uint64_t address,
		     const char **file, unsigned int *line)
{
	struct object *object = loaded_object(resolver, object_number);

	if (!object || !object->ops->srcline)
		return -ENOENT;
	return object->ops->srcline(object->table, address, file, line);
}

int resolver_open_source(struct resolver *resolver, int64_t object_number, const char *file)
{
	struct object *object = loaded_object(resolver, object_number);

	if (!object || !object->ops->open_source)
		return -ENOENT;
	return object->ops->open_source(object->table, file);
}

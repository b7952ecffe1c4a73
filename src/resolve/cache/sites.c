// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/cache/sites.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* What the allocator and a half-full hash set add to each item. */
#define ITEM_OVERHEAD 48
#define BLOCK_SHIFT 8

int sites_code(struct object *object, struct code **code)
{
	struct code_source source = { object->machine, object->ops->function, object->ops->read,
				      object->table };
	int err = 0;

	if (object->machine == EM_NONE)
		return -ENOTSUP;
	if (!object->code)
		err = code_new(&source, &object->code);
	*code = object->code;
	return err;
}

static int remember(struct object *object, struct hashset *set, uint64_t address, void *item,
		    size_t size)
{
	if (hashset_add(set, hash_number(address), item)) {
		free(item);
		return -ENOMEM;
	}
	object->site_bytes += size + ITEM_OVERHEAD;
	return 0;
}

struct blame sites_blame(struct object *object, uint64_t ip, enum ip_rule rule)
{
	struct blame blame = { .address = ip, .op = OP_OTHER };
	struct code *code;

	if (rule != IP_AS_IS && !sites_code(object, &code)) {
		blame = code_blame(code, ip, rule);
		object_charge(object);
	}
	return blame;
}

static bool has_size_of(const void *item, const void *key)
{
	const struct function_name *name = item;
	const struct symbol *symbol = key;

	return name->size == symbol->end - symbol->start;
}

static const struct function_name *intern_name(struct object *object, const struct symbol *symbol)
{
	struct function_name *name;
	size_t length = strlen(symbol->name);
	size_t dso_size = symbol->module ? strlen(symbol->module) + sizeof("[]") : 0;
	size_t size = sizeof(*name) + length + 1 + dso_size;

	name = hashset_find(&object->names, hash_number(symbol->start), has_size_of, symbol);
	if (name)
		return name;
	name = malloc(size);
	if (!name)
		return NULL;
	*name = (struct function_name){ .start = symbol->start,
					.end = symbol->solid ? symbol->end : symbol->start,
					.size = symbol->end - symbol->start,
					.length = length };
	memcpy(name->text, symbol->name, length + 1);
	if (symbol->module) {
		name->dso = name->text + length + 1;
		snprintf(name->text + length + 1, dso_size, "[%s]", symbol->module);
	}
	return remember(object, &object->names, symbol->start, name, size) ? NULL : name;
}

static bool holds(const void *item, const void *key)
{
	const struct function_name *name = item;
	uint64_t address = *(const uint64_t *)key;

	return address >= name->start && address < name->end;
}

const struct function_name *sites_name(struct object *object, uint64_t address)
{
	const struct function_name *name = object->last_name;
	uint64_t hash = hash_number(address >> BLOCK_SHIFT);
	struct symbol symbol;

	if (name && holds(name, &address))
		return name;
	name = hashset_find(&object->blocks, hash, holds, &address);
	if (!name) {
		if (!object->ops->symbol(object->table, address, &symbol))
			name = intern_name(object, &symbol);
		if (name && holds(name, &address) &&
		    !hashset_add(&object->blocks, hash, (void *)name))
			object->site_bytes += ITEM_OVERHEAD;
		object_charge(object);
	}
	object->last_name = name;
	return name;
}

/* Empty if it is not known, so that this is remembered too. */
static char *find_srcline(struct object *object, uint64_t address)
{
	char escaped[4 * NAME_MAX + 1], *text;
	const char *file;
	unsigned int line;

	if (object->ops->srcline(object->table, address, &file, &line))
		return strdup("");
	text_escape(basename(file), TEXT_NAME, escaped, sizeof(escaped));
	return asprintf(&text, "%s:%u", escaped, line) < 0 ? NULL : text;
}

const char *sites_srcline(struct object *object, uint64_t address)
{
	char *text = hashset_find(&object->srclines, hash_number(address), NULL, NULL);

	if (!text && object->ops->srcline) {
		text = find_srcline(object, address);
		if (text && remember(object, &object->srclines, address, text, strlen(text)))
			text = NULL;
		object_charge(object);
	}
	return text && *text ? text : NULL;
}

void sites_clear(struct object *object)
{
	hashset_clear(&object->srclines, free);
	hashset_clear(&object->blocks, NULL);
	hashset_clear(&object->names, free);
	code_free(object->code);
	object->code = NULL;
	object->last_name = NULL;
	object->site_bytes = 0;
}

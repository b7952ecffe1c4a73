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

struct site *site_get(struct object *object, uint64_t ip, enum ip_rule rule)
{
	struct site *site = hashset_find(&object->sites[rule], hash_number(ip), NULL, NULL);
	struct code *code;

	if (site)
		return site;
	object_trim(object);
	site = calloc(1, sizeof(*site));
	if (!site || remember(object, &object->sites[rule], ip, site, sizeof(*site)))
		return NULL;
	site->blame = (struct blame){ .address = ip, .op = OP_OTHER };
	if (rule != IP_AS_IS && !sites_code(object, &code))
		site->blame = code_blame(code, ip, rule);
	object_charge(object);
	return site;
}

static const struct function_name *intern_name(struct object *object, const struct symbol *symbol)
{
	struct function_name *name;
	size_t length = strlen(symbol->name);
	size_t dso_size = symbol->module ? strlen(symbol->module) + sizeof("[]") : 0;
	size_t size = sizeof(*name) + length + 1 + dso_size;

	name = hashset_find(&object->names, hash_number(symbol->start), NULL, NULL);
	if (name)
		return name;
	name = malloc(size);
	if (!name)
		return NULL;
	*name = (struct function_name){ .start = symbol->start,
					.end = symbol->solid ? symbol->end : symbol->start,
					.length = length };
	memcpy(name->text, symbol->name, length + 1);
	if (symbol->module) {
		name->dso = name->text + length + 1;
		snprintf(name->text + length + 1, dso_size, "[%s]", symbol->module);
	}
	return remember(object, &object->names, symbol->start, name, size) ? NULL : name;
}

const struct function_name *site_name(struct object *object, struct site *site)
{
	struct symbol symbol;

	if (site->sought_name)
		return site->name;
	if (object->ops->symbol(object->table, site->blame.address, &symbol)) {
		site->sought_name = true;
	} else {
		site->name = intern_name(object, &symbol);
		site->sought_name = site->name;
	}
	object_charge(object);
	return site->name;
}

static bool holds(const void *item, const void *key)
{
	const struct function_name *name = item;
	uint64_t address = *(const uint64_t *)key;

	return address >= name->start && address < name->end;
}

const struct function_name *sites_name_at(struct object *object, uint64_t address)
{
	uint64_t hash = hash_number(address >> BLOCK_SHIFT);
	const struct function_name *name = hashset_find(&object->blocks, hash, holds, &address);
	struct symbol symbol;

	if (name)
		return name;
	object_trim(object);
	if (!object->ops->symbol(object->table, address, &symbol))
		name = intern_name(object, &symbol);
	if (name && holds(name, &address) && !hashset_add(&object->blocks, hash, (void *)name))
		object->site_bytes += ITEM_OVERHEAD;
	object_charge(object);
	return name;
}

const char *site_srcline(struct object *object, struct site *site)
{
	char escaped[4 * NAME_MAX + 1];
	const char *file;
	unsigned int line;
	int length;

	if (site->sought_srcline || !object->ops->srcline)
		return site->srcline;
	site->sought_srcline = true;
	if (!object->ops->srcline(object->table, site->blame.address, &file, &line)) {
		text_escape(basename(file), TEXT_NAME, escaped, sizeof(escaped));
		length = asprintf(&site->srcline, "%s:%u", escaped, line);
		if (length < 0)
			site->srcline = NULL;
		else
			object->site_bytes += length + ITEM_OVERHEAD;
	}
	object_charge(object);
	return site->srcline;
}

static void free_site(void *item)
{
	struct site *site = item;

	free(site->srcline);
	free(site);
}

void sites_clear(struct object *object)
{
	for (int rule = 0; rule < IP_RULE_COUNT; rule++)
		hashset_clear(&object->sites[rule], free_site);
	hashset_clear(&object->blocks, NULL);
	hashset_clear(&object->names, free);
	code_free(object->code);
	object->code = NULL;
	object->site_bytes = 0;
}

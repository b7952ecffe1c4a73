/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The symbol tables in memory, whatever they come from, and the budget that they share. */
#pragma once

#include "arch/code.h"
#include "symbolize/symbol.h"
#include "util/hashset.h"

struct objects;

/* How to ask one kind of table. The functions return 0 or -errno; read() returns a size. */
struct table_ops {
	int (*symbol)(void *table, uint64_t address, struct symbol *symbol);
	int (*function)(void *table, uint64_t address, uint64_t *start, uint64_t *end);
	ssize_t (*read)(void *table, uint64_t address, void *buf, size_t size);
	/* The rest may be NULL. A table without memory() is outside the budget, and stays. */
	int (*srcline)(void *table, uint64_t address, const char **file, unsigned int *line);
	int (*open_source)(void *table, const char *path);
	size_t (*memory)(const void *table);
	void (*free)(void *table);
};

/* A body of code: an ELF file, the kernel, a BPF program, or what one JIT has compiled. */
struct object {
	const struct table_ops *ops;
	void *table;	      /* NULL while evicted; whoever holds the object loads it again */
	unsigned int machine; /* EM_NONE if its code cannot be read */
	uint64_t used;	      /* the store's clock at the last use */
	size_t denied;	      /* the bytes that the budget refused it, or 0 */
	/* What sites.c has worked out so far. */
	struct hashset srclines, names;
	struct hashset blocks; /* the same names, by each block of code that they were seen in */
	const struct function_name *last_name;
	struct code *code;
	size_t site_bytes;

	struct objects *store;
	uint64_t content; /* equal for files with the same bytes; 0 if it is not shared */
	int64_t number;
	size_t charged;
	unsigned int evictions;
	uint64_t rests_until; /* the round from which it may push others out again */
	unsigned int refs;
	char name[]; /* escaped */
};

/* The EM_ number of running code that comes without an ELF header. */
unsigned int host_machine(void);

/* At most @max_loaded tables are in memory at once, since each holds descriptors. */
int objects_new(uint64_t max_memory, size_t max_loaded, struct objects **out);
void objects_free(struct objects *objects);

/* Starts a new round: what was used in the last one may be evicted from now on. */
void objects_settle(struct objects *objects);

/* Counts from 1. Work that may be repeated for each drain is done once a round. */
uint64_t objects_round(const struct objects *objects);

/* A reference to the object with this content, new and without a table if need be, or NULL. */
struct object *objects_get(struct objects *objects, uint64_t content, const char *name);
struct object *objects_find(struct objects *objects, int64_t number);
void object_put(struct object *object);

void object_load(struct object *object, const struct table_ops *ops, void *table,
		 unsigned int machine);
void object_unload(struct object *object);
void object_touch(struct object *object);

/* Drops the sites, for code that has changed. */
void object_forget(struct object *object);

/* Evicts others so that @object can grow by @bytes. False if that would not be enough. */
bool object_reserve(struct object *object, size_t bytes);

/* Books what @object has grown by, and evicts others to make up for it. */
void object_charge(struct object *object);

/* Drops the sites if they keep the store over its budget. */
void object_trim(struct object *object);

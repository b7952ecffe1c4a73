/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bodies of code that samples fall in, each with the answers that were given about it. */
#pragma once

#include "attribute/answers.h"
#include "symbolize/dso.h"
#include "track/finder.h"
#include "util/hashset.h"

/* The status of an answer that has yet to come. */
#define NOT_YET (-EINPROGRESS)

/* CPU time that was spent and is being paid off. */
struct cpu_debt {
	uint64_t ns, at;
};

enum object_state { OBJECT_UNLOADED, OBJECT_OPENING, OBJECT_LOADED };

/* An ELF file, the kernel, a BPF program, or what one JIT has compiled. */
struct object {
	int64_t number;
	const struct text *name;
	struct dso *local;	 /* kernel code, which is asked directly; the object frees it */
	enum object_state state; /* in the symbolizer */
	uint64_t content;	 /* equal for files with the same names; 0 until that is known */
	bool shared;		 /* between roots */
	bool kept;		 /* see objects_sweep() */
	struct build_id build_id;
	struct answers answers;
	struct hashset awaited;	 /* the hashes of .questions, so that none is asked twice */
	struct buffer questions; /* struct question; the first .sent are with the symbolizer */
	size_t sent;
	struct object *next; /* in objects.asking, if .listed */
	bool listed;
	unsigned int failures, reloads;
	uint64_t rests_until; /* after it brought the symbolizer down */
	struct cpu_debt debt;
	uint64_t throttled; /* when it was last reported to cost too much */
	/* For a perf map, .pid is not 0. */
	int32_t pid;
	uint64_t since, round;
	struct perf_map_owner owner;
	bool has_map;
};

/* Where an address of a process or of the kernel lies. */
struct location {
	const struct text *dso;	 /* NULL if nothing is mapped there */
	struct object *object;	 /* or NULL */
	uint64_t address;	 /* in the object; without one, the offset in the file */
	bool is_within;		 /* the segments of an ELF file */
	bool writable;		 /* in such a file's data */
	bool compiled;		 /* it lies in memory that a JIT may have filled */
	bool has_map;		 /* and the process has a perf map or a jitdump */
	const struct file *file; /* what is mapped there, in user code */
	bool by_offset;		 /* there are symbols, but they are late or of another build */
};

/* All zero is empty. */
struct objects {
	struct hashset by_number, by_content;
	struct object *asking, *last_asking; /* those with questions, oldest first */
	struct object *last_found;
	int64_t last_number;
	uint32_t second; /* by which answers age */
	struct buffer scratch;
};

/* NULL if there is no memory. */
struct object *objects_add(struct objects *objects, const struct text *name);
struct object *objects_find(struct objects *objects, int64_t number);
struct object *objects_with_content(struct objects *objects, uint64_t content);
void objects_set_content(struct objects *objects, struct object *object, uint64_t content);

/* Never NULL. Queues the question if need be. The answer lasts as answers_find() says. */
const struct answer *objects_ask(struct objects *objects, struct object *object,
				 struct question question);

/* Takes the answers to the first @count questions, which are checked. False if they are bad. */
bool objects_answer(struct objects *objects, struct object *object, size_t count, const char *bytes,
		    size_t size);

/* Takes the object after @previous, or the first, off the list of those that ask. It has no
 * questions. */
void objects_unlist(struct objects *objects, struct object *previous);

/* Withdraws the questions that have not been sent. */
void object_cancel(struct object *object);

/* Drops its answers. */
void object_forget(struct object *object);

/*
 * Frees each object that is idle and was not marked .kept since the last sweep, if
 * @release agrees. Sweeps the answers of the others.
 */
void objects_sweep(struct objects *objects, unsigned int seconds,
		   bool (*release)(void *ctx, const struct object *object), void *ctx);
void objects_clear(struct objects *objects);

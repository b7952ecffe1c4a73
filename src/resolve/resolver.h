/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows processes and their mappings through time, and names samples by them. */
#pragma once

#include "recipe.h"
#include "resolve/place.h"
#include "util/error.h"

struct code;
struct resolver;

struct resolver_options {
	unsigned int keys;   /* KEY_BIT()s to fill; the caller fills KEY_HOST */
	bool live;	     /* samples are of this machine, now, so /proc describes them */
	const char *symfs;   /* recordings: the root under which to look for files, or NULL */
	uint64_t max_memory; /* for symbol tables and decoded code */
	/* Live: reads kernel text; returns the bytes read or -errno. May be NULL. */
	ssize_t (*read_kernel)(void *ctx, uint64_t address, void *buf, size_t size);
	/* Live: prints a kernel address as %pS does; 0 or -errno. NULL reads /proc/kallsyms. */
	int (*name_kernel)(void *ctx, uint64_t address, char *buf, size_t size);
	void *ctx;
};

/* A function for annotate to show. Valid until the next call to the resolver. */
struct function {
	const char *name, *dso;
	uint64_t start, end; /* in the addresses of KEY_INSTRUCTION */
	struct code *code;   /* NULL if its bytes cannot be read */
};

/* Live, the processes that run now are read from /proc: open the sideband rings first. */
int resolver_new(const struct resolver_options *options, struct resolver **out, struct error *err);
void resolver_free(struct resolver *resolver);

void resolver_sideband(struct resolver *resolver, const struct sideband *record);

/* Releases what only samples older than @time could need. */
void resolver_settle(struct resolver *resolver, uint64_t time);

/* Whether, since the last call, code has appeared whose names may be lost by waiting. */
bool resolver_take_news(struct resolver *resolver);

/* Cannot fail: what has no name, for whatever reason, gets NAME_UNKNOWN. */
void resolver_resolve(struct resolver *resolver, const struct sample *sample, enum ip_rule rule,
		      struct place *place);

/* For a timer sample. Code that can never give an address yields a recipe that is not valid. */
int resolver_recipe(struct resolver *resolver, const struct sample *sample, struct recipe *recipe);

/* @object and @address are values of KEY_OBJECT and KEY_INSTRUCTION. -ENOENT if it is gone. */
int resolver_function(struct resolver *resolver, int64_t object, uint64_t address,
		      struct function *function);
int resolver_srcline(struct resolver *resolver, int64_t object, uint64_t address, const char **file,
		     unsigned int *line);

/* Opens a source file named by resolver_srcline(), as safely as the object itself. */
int resolver_open_source(struct resolver *resolver, int64_t object, const char *file);

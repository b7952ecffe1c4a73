/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A body of code that answers questions: an ELF file, what a JIT has compiled, or the kernel. */
#pragma once

#include "arch/code.h"
#include "symbolize/binary.h"
#include "symbolize/protocol.h"
#include "util/buffer.h"

struct dso {
	struct binary *binary; /* or NULL, and then these two serve: */
	int (*symbol)(void *ctx, uint64_t address, struct symbol *symbol);
	ssize_t (*read)(void *ctx, uint64_t address, void *buf, size_t size);
	void *ctx;
	unsigned int machine;	  /* EM_NONE if its code cannot be read */
	struct code *code;	  /* the decoder, made at the first need */
	struct data_types *types; /* likewise */
};

/* The EM_ number of running code that comes without an ELF header. */
unsigned int host_machine(void);

/* Appends a struct answer to @out. 0 or -ENOMEM. */
int dso_answer(struct dso *dso, const struct question *question, struct buffer *out);

/* Appends @answer with these bytes as its data. */
int answer_append(struct buffer *out, struct answer *answer, const void *data, size_t size);

/* As debuginfo_release_units(), and frees the types that point into those units. */
bool dso_release_dwarf(struct dso *dso, uint64_t most_bytes);

/* Drops what was decoded, because the code may have changed or memory is short. */
void dso_forget(struct dso *dso);

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where machine code is read from, and what decoding gives on any architecture. */
#pragma once

#include "model/sample.h"
#include "probe.h"

struct code_source {
	unsigned int machine; /* EM_X86_64 and so on */
	/* The function around @address. 0 or -errno. */
	int (*function)(void *ctx, uint64_t address, uint64_t *start, uint64_t *end);
	/* Returns the bytes read, or -errno. */
	ssize_t (*read)(void *ctx, uint64_t address, void *buf, size_t size);
	void *ctx;
};

/* The instruction to blame for a sample. */
struct blame {
	uint64_t address;
	uint8_t op;	/* OP_OTHER if the code cannot be read */
	uint8_t locked; /* enum locked */
	uint8_t size;	/* bytes touched, 0 if unknown */
};

struct instruction {
	uint64_t address;
	unsigned int size;
	uint64_t target; /* of a direct jump or call, else 0 */
	char text[96];
};

struct plt_stub {
	uint64_t start, end;
	uint64_t slot;	     /* the address that it jumps through, or 0, and then: */
	uint64_t relocation; /* the index that it hands to the dynamic linker */
	bool from_got;	     /* .slot counts from the start of the GOT */
};

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An expression as instructions for a stack machine, so that its length costs no C stack. */
#pragma once

#include "util/base.h"

enum opcode {
	/* These push a value. */
	DO_NUMBER,
	DO_NAME,
	/* These leave the stack as high as it was. */
	DO_NOTHING,
	DO_JUMP,
	DO_NEGATE,
	DO_IS_DEFINED,
	DO_COUNT_SOURCES,
	/* These leave it one lower. */
	DO_JUMP_IF,
	DO_OR,
	DO_XOR,
	DO_AND,
	DO_LESS,
	DO_GREATER,
	DO_AT_MOST,
	DO_AT_LEAST,
	DO_EQUAL,
	DO_UNEQUAL,
	DO_ADD,
	DO_SUBTRACT,
	DO_MULTIPLY,
	DO_DIVIDE,
	DO_REMAINDER,
	DO_MIN,
	DO_MAX,
	DO_RATIO,
};

struct step {
	enum opcode opcode;
	union {
		double number;
		size_t index; /* of a name, or of the step to jump to */
	};
};

/* It holds the state of its one run. All zero is empty. */
struct bytecode {
	struct step *steps;
	size_t count, capacity;
	double *stack;
	size_t height, stack_capacity;
	size_t next;
};

/* Appends a step, and makes room on the stack for what it pushes. 0 or -ENOMEM. */
int bytecode_add(struct bytecode *code, struct step step);
void bytecode_release(struct bytecode *code);

/*
 * Runs from .next. At a name it stops and returns its index: go on after bytecode_supply().
 * At the end it returns -1, with the result in @value, ready to run again.
 */
ssize_t bytecode_run(struct bytecode *code, double *value);
void bytecode_supply(struct bytecode *code, double value);

/* Replaces the steps from @first on, which push one value and use no name, with that value. */
double bytecode_fold(struct bytecode *code, size_t first);

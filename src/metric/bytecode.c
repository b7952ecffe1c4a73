// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/bytecode.h"

#include <math.h>
#include <stdlib.h>

#include "util/array.h"

int bytecode_add(struct bytecode *code, struct step step)
{
	if (array_reserve(&code->steps, &code->capacity, code->count + 1, sizeof(step)) ||
	    array_reserve(&code->stack, &code->stack_capacity, code->height + 2, sizeof(double)))
		return -ENOMEM;
	code->steps[code->count++] = step;
	if (step.opcode <= DO_NAME)
		code->height++;
	else if (step.opcode >= DO_JUMP_IF)
		code->height--;
	return 0;
}

void bytecode_release(struct bytecode *code)
{
	free(code->steps);
	free(code->stack);
}

static bool is_true(double value)
{
	return value < 0 || value > 0;
}

static double apply_defined(enum opcode opcode, double a, double b)
{
	switch (opcode) {
	case DO_OR:
		return is_true(a) || is_true(b);
	case DO_XOR:
		return is_true(a) != is_true(b);
	case DO_AND:
		return is_true(a) && is_true(b);
	case DO_LESS:
		return a < b;
	case DO_GREATER:
		return a > b;
	case DO_AT_MOST:
		return a <= b;
	case DO_AT_LEAST:
		return a >= b;
	case DO_EQUAL:
		return a == b;
	case DO_UNEQUAL:
		return a != b;
	case DO_ADD:
		return a + b;
	case DO_SUBTRACT:
		return a - b;
	case DO_MULTIPLY:
		return a * b;
	case DO_REMAINDER:
		return fmod(trunc(a), trunc(b));
	case DO_MIN:
		return MIN(a, b);
	case DO_MAX:
		return MAX(a, b);
	default:
		return b == 0 ? NAN : a / b;
	}
}

static double apply(enum opcode opcode, double a, double b)
{
	double result;

	/* As in perf, one operand can settle these even if the other is undefined. */
	if (opcode == DO_OR && (is_true(a) || is_true(b)))
		return 1;
	if ((opcode == DO_AND && (a == 0 || b == 0)) || (opcode == DO_RATIO && b == 0))
		return 0;
	if (isnan(a) || isnan(b))
		return NAN;
	result = apply_defined(opcode, a, b);
	return isfinite(result) ? result : NAN;
}

void bytecode_supply(struct bytecode *code, double value)
{
	code->stack[code->height++] = value;
}

ssize_t bytecode_run(struct bytecode *code, double *value)
{
	while (code->next < code->count) {
		const struct step *step = &code->steps[code->next++];
		double *above = code->stack + code->height;

		switch (step->opcode) {
		case DO_NUMBER:
			bytecode_supply(code, step->number);
			break;
		case DO_NAME:
			return (ssize_t)step->index;
		case DO_NOTHING:
			break;
		case DO_JUMP:
			code->next = step->index;
			break;
		case DO_NEGATE:
			above[-1] = -above[-1];
			break;
		case DO_IS_DEFINED:
			above[-1] = !isnan(above[-1]);
			break;
		case DO_COUNT_SOURCES:
			above[-1] = isnan(above[-1]) ? NAN : 1;
			break;
		case DO_JUMP_IF:
			if (code->stack[--code->height] != 0)
				code->next = step->index;
			break;
		default:
			above[-2] = apply(step->opcode, above[-2], above[-1]);
			code->height--;
		}
	}
	*value = code->stack[--code->height];
	code->next = 0;
	return -1;
}

double bytecode_fold(struct bytecode *code, size_t first)
{
	double value = NAN;

	code->next = first;
	code->height--;
	bytecode_run(code, &value);
	code->height++;
	code->steps[first] = (struct step){ DO_NUMBER, .number = value };
	code->count = first + 1;
	return value;
}

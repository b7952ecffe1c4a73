// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/program.h"

#include <math.h>
#include <stdlib.h>

#include "util/array.h"

int program_add(struct program *program, struct step step)
{
	if (array_reserve(&program->steps, &program->capacity, program->count + 1, sizeof(step)) ||
	    array_reserve(&program->stack, &program->stack_capacity, program->height + 2,
			  sizeof(double)))
		return -ENOMEM;
	program->steps[program->count++] = step;
	if (step.opcode <= DO_NAME)
		program->height++;
	else if (step.opcode >= DO_JUMP_IF)
		program->height--;
	return 0;
}

void program_release(struct program *program)
{
	free(program->steps);
	free(program->stack);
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

void program_supply(struct program *program, double value)
{
	program->stack[program->height++] = value;
}

ssize_t program_run(struct program *program, double *value)
{
	while (program->next < program->count) {
		const struct step *step = &program->steps[program->next++];
		double *above = program->stack + program->height;

		switch (step->opcode) {
		case DO_NUMBER:
			program_supply(program, step->number);
			break;
		case DO_NAME:
			return (ssize_t)step->index;
		case DO_NOTHING:
			break;
		case DO_JUMP:
			program->next = step->index;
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
			if (program->stack[--program->height] != 0)
				program->next = step->index;
			break;
		default:
			above[-2] = apply(step->opcode, above[-2], above[-1]);
			program->height--;
		}
	}
	*value = program->stack[--program->height];
	program->next = 0;
	return -1;
}

double program_fold(struct program *program, size_t first)
{
	double value = NAN;

	program->next = first;
	program->height--;
	program_run(program, &value);
	program->height++;
	program->steps[first] = (struct step){ DO_NUMBER, .number = value };
	program->count = first + 1;
	return value;
}

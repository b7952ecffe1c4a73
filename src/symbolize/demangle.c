// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * libiberty trusts its input: a short name can expand without end, spin without printing or
 * overrun the stack. Printing is cut off from the callback. The few names that could do worse
 * are demangled in a child process with a time limit.
 */
#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "symbolize/isolate.h"

#define LONGEST_PLAIN 1000 /* libiberty's own guard on its stack refuses longer C++ names */
#define MAX_PLAIN_REFERENCES 20
#define CHILD_CPU_US 20000
#define CHILD_MEMORY (1 << 20)
#define ALL_CHILDREN_CPU_US 500000

struct output {
	char *text;
	size_t size;
	jmp_buf full;
};

static void append(const char *piece, size_t size, void *ctx)
{
	struct output *output = ctx;
	size_t fitting = MIN(size, MAX_NAME - 1 - output->size);
	bool ascii = true;

	if (!size)
		return;
	memcpy(output->text + output->size, piece, fitting);
	output->size += fitting;
	output->text[output->size] = '\0';
	if (fitting == size)
		return;
	/* Only while it prints a Unicode identifier does libiberty hold memory that would leak. */
	for (size_t i = 0; i < size; i++)
		ascii &= !(piece[i] & 0x80);
	if (ascii)
		longjmp(output->full, 1);
}

static bool expand(const char *name, int options, char *buf)
{
	struct output output = { .text = buf };

	if (setjmp(output.full))
		return true;
	/* Rust's older mangling is valid C++ too, so Rust goes first. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, &output))
		return output.size;
	output.size = 0;
	return cplus_demangle_v3_callback(name, options, append, &output) && output.size;
}

/* Counts what look like S_, S4_ or T0_. Each may multiply the size of a C++ name's tree. */
static size_t count_references(const char *name)
{
	size_t count = 0;

	for (const char *at = name; (at = strpbrk(at, "ST")); at++)
		count += at[strspn(at, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
	return count;
}

static bool is_risky(const char *name)
{
	/* Rust: a binder counts through its lifetimes even where they are not printed. */
	if (name[1] == 'R')
		return strstr(name, "FG") || strstr(name, "DG");
	if (strlen(name) > LONGEST_PLAIN)
		return true;
	/* C++: a parameter pack is sought through the whole tree, silently. */
	return (strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ") ||
		strstr(name, "sP")) &&
	       count_references(name) > MAX_PLAIN_REFERENCES;
}

struct answer {
	bool expanded;
	char text[MAX_NAME];
};

static void expand_boldly(const void *name, void *shared)
{
	struct answer *answer = shared;

	answer->expanded = expand(name, DMGL_NO_RECURSE_LIMIT, answer->text);
}

static bool expand_in_child(struct demangler *demangler, const char *name, char *buf)
{
	const struct isolation job = { expand_boldly, name, sizeof(struct answer), CHILD_CPU_US,
				       CHILD_MEMORY };
	struct answer *answer = demangler->child_us < ALL_CHILDREN_CPU_US ?
					isolate_run(&job, &demangler->child_us) :
					NULL;
	bool expanded = answer && answer->expanded;

	if (expanded) {
		memcpy(buf, answer->text, MAX_NAME - 1);
		buf[MAX_NAME - 1] = '\0';
	}
	isolate_release(&job, answer);
	return expanded;
}

const char *demangle(struct demangler *demangler, const char *name, char buf[MAX_NAME])
{
	char bare[MAX_MANGLED];
	size_t size;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	size = MIN(strcspn(name, "@"), sizeof(bare) - 1); /* without a symbol version */
	memcpy(bare, name, size);
	bare[size] = '\0';
	if (is_risky(bare) ? expand_in_child(demangler, bare, buf) :
			     expand(bare, DMGL_NO_OPTS, buf))
		return buf;
	return name;
}

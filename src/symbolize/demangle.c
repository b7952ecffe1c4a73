// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * libiberty trusts its input: a short name can expand without end, spin without printing or
 * overrun the stack. Printing is cut off from the callback, and a timer cuts off the few names
 * that could spin.
 */
#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

#define LONGEST_PLAIN 1000 /* libiberty's own guard on its stack refuses longer C++ names */
#define MAX_PLAIN_REFERENCES 20
#define MAX_SCOPE_COPIES 65536 /* of up to 64 bytes each, on the stack */
#define NAME_CPU_NS (20 * NS_PER_MS)
#define FILE_CPU_NS (500 * NS_PER_MS)

#define DIGITS "0123456789"
#define BASE_36 DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE_62 BASE_36 "abcdefghijklmnopqrstuvwxyz"

struct demangled {
	char *text;
	size_t size;
	jmp_buf full;
};

static void append(const char *piece, size_t size, void *ctx)
{
	struct demangled *output = ctx;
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
	struct demangled output = { .text = buf };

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
		count += at[strspn(at, BASE_36)] == '_';
	return count;
}

/* Counts the places where one of @first is followed by one of @second. */
static size_t count_pairs(const char *name, const char *first, const char *second)
{
	size_t count = 0;

	for (const char *at = name; (at = strpbrk(at, first)); at++)
		count += at[1] && strchr(second, at[1]);
	return count;
}

/* Rust: a binder counts through its lifetimes even where they are not printed. */
static bool has_long_binder(const char *name)
{
	for (const char *at = name; (at = strchr(at, 'G')); at++) {
		size_t digits = strspn(at + 1, BASE_62);

		if (strchr("FD", at[-1]) && digits > 1 && at[1 + digits] == '_')
			return true;
	}
	return false;
}

static bool is_risky(const char *name)
{
	if (name[1] == 'R')
		return has_long_binder(name);
	if (strlen(name) > LONGEST_PLAIN)
		return true;
	/* C++: a parameter pack is sought through the whole tree, silently. */
	return (strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ") ||
		strstr(name, "sP")) &&
	       count_references(name) > MAX_PLAIN_REFERENCES;
}

/* What a timer cannot make safe. */
static bool is_refused(const char *name)
{
	/* For a Unicode identifier libiberty calls malloc(), which must not be left by a jump. */
	if (name[1] == 'R')
		return count_pairs(name, "u", DIGITS);
	/* It makes room for a copy of each template for each reference to a parameter. */
	return count_pairs(name, "I", BASE_62) * count_pairs(name, "RO", "TS") > MAX_SCOPE_COPIES;
}

static void on_timeout(int number, siginfo_t *info, void *context)
{
	if (info->si_code == SI_TIMER)
		siglongjmp(*(sigjmp_buf *)info->si_value.sival_ptr, 1);
}

static bool expand_with_timer(struct demangler *demangler, const char *name, char *buf)
{
	const struct sigaction action = { .sa_sigaction = on_timeout, .sa_flags = SA_SIGINFO };
	const struct itimerspec limit = { .it_value.tv_nsec = NAME_CPU_NS };
	uint64_t began = thread_cpu_ns();
	volatile bool expanded = false;
	sigset_t wanted, before;
	sigjmp_buf timeout;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = &timeout,
				  ._sigev_un._tid = gettid() };
	timer_t timer;

	if (demangler->risky_ns >= FILE_CPU_NS || is_refused(name) ||
	    sigaction(SIGVTALRM, &action, NULL) ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return false;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &wanted, &before);
	if (!sigsetjmp(timeout, 0) && !timer_settime(timer, 0, &limit, NULL))
		expanded = expand(name, DMGL_NO_RECURSE_LIMIT, buf);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	demangler->risky_ns += thread_cpu_ns() - began;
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
	if (is_risky(bare) ? expand_with_timer(demangler, bare, buf) :
			     expand(bare, DMGL_NO_OPTS, buf))
		return buf;
	return name;
}

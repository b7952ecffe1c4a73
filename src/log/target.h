/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The file, pipe or device that -o names. Every call may block; one thread at a time. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "util/clock.h"
#include "util/error.h"

/* How long a reader may take nothing once we are to exit. */
#define PATIENCE_NS (5 * NS_PER_SECOND)

struct output_target {
	char *path; /* NULL for standard output */
	int fd;	    /* -1 while closed */
	bool regular;
	mode_t found_mode;  /* of a file that target_open() closed to other users, or 0 */
	bool interruptible; /* a long wait ends with -EINTR if a stop is pending */
	/* For other threads: since when one write has waited for a reader, or 0. */
	_Atomic uint64_t waiting_since;
};

bool is_standard_output(const char *path);
bool target_is_compressed(const struct output_target *target);
const char *target_name(const struct output_target *target);

/* Opens or creates .path with open()'s @flags, and closes it to other users. */
int target_open(struct output_target *target, int flags, struct error *err);
void target_adopt_standard_output(struct output_target *target);

/*
 * Gives a descriptor that polls as failed once nobody can ever read @path again, or -1 if that
 * cannot happen. It can to a terminal; with @pipes, also to a socket and to a pipe without a name.
 */
int target_watch(const char *path, bool pipes);

/* A regular file gets all of @bytes or none. 0 or -errno. */
int target_write(struct output_target *target, const char *bytes, size_t size);

/* Words the failure to @verb the target, with its remedy. Returns @code, which may be 0. */
int target_fail(const struct output_target *target, const char *verb, int code, struct error *err);

/*
 * Whether SIGINT or SIGTERM has come and is still blocked. Sampling blocks them, so a write that
 * stalls has to ask. Safe in a signal handler.
 */
bool stop_is_pending(void);

/* Interrupts the main thread's system call once a second, to run @handler. NULL ends that. */
void interrupt_each_second(void (*handler)(int));

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a resolver is to find out, and where its samples go. */
#pragma once

#include "model/sample.h"

#define DEFAULT_MAX_MEMORY (64ULL << 20)

/* A live source that must be served while an annotation waits for answers. */
struct wait_guard {
	int fd;
	/* Called at each turn of the wait, and when .fd is readable. False ends the wait. */
	bool (*may_wait)(void *ctx);
	void *ctx;
};

struct resolver_options {
	unsigned int keys;	 /* KEY_BIT()s to fill; the caller fills KEY_HOST */
	bool live;		 /* samples are of this machine, now, so /proc describes them */
	const char *symfs;	 /* recordings: the root under which to look for files, or NULL */
	bool by_address;	 /* no mapping has file offsets, so a debug file alone will do */
	uint64_t max_memory;	 /* for the symbolizer */
	enum ip_rule timer_rule; /* for recipes and probes */
	/* Live: of the processes that run already, only .pids will be sampled. */
	bool only_pids;
	const int32_t *pids;
	size_t pid_count;
	/* Takes each sample once, with its keys. Their text lasts for the call. */
	void (*deliver)(void *ctx, struct sample *sample);
	/* The rest are for a live source, and may be NULL. */
	ssize_t (*read_kernel)(void *ctx, uint64_t address, void *buf, size_t size);
	/* Prints a kernel address as %pS does; 0 or -errno. Without it /proc/kallsyms is read. */
	int (*name_kernel)(void *ctx, uint64_t address, char *buf, size_t size);
	/* Passes all the sideband so far to resolver_sideband(). */
	void (*catch_up)(void *ctx);
	void *ctx;
};

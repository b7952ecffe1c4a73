/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a source reports of processes and mappings beside its samples. */
#pragma once

#include "util/text.h"

#define MAX_BUILD_ID 20

enum sideband_kind {
	SIDEBAND_FORK,	  /* pid, tid, parent_pid, parent_tid; a thread if pid is parent_pid */
	SIDEBAND_EXEC,	  /* pid, tid, name */
	SIDEBAND_COMM,	  /* pid, tid, name */
	SIDEBAND_EXIT,	  /* pid, tid */
	SIDEBAND_MMAP,	  /* pid (-1: the kernel or a module), name, mapping */
	SIDEBAND_KSYMBOL, /* name, mapping.start and .size: a BPF program or trampoline came */
	SIDEBAND_KSYMBOL_GONE,
	SIDEBAND_BUILD_ID,  /* name, mapping.build_id: a recording vouches for that path */
	SIDEBAND_THIS_BOOT, /* a recording has our host name and release, and is of this boot */
	SIDEBAND_LOST,	    /* since: records from then to .time may be missing; it comes early */
};

/* Bits of an offset that is no position in the file, but an address in its segments: */
#define OFFSET_FROM_BASE (1ULL << 62)  /* counted from the first page of the first */
#define OFFSET_IS_ADDRESS (1ULL << 61) /* as it stands */

struct sideband_mapping {
	uint64_t start, size, offset;
	uint64_t device, inode, generation; /* 0 if unknown; device as makedev() gives it */
	uint8_t build_id[MAX_BUILD_ID];
	uint8_t build_id_size;
	bool executable, shared;
};

/* A change to a process or the kernel. They come in time order, and ahead of their samples. */
struct sideband {
	enum sideband_kind kind;
	uint64_t time;
	int32_t pid, tid, parent_pid, parent_tid;
	const struct raw *name;
	struct sideband_mapping mapping;
	uint64_t since;
};

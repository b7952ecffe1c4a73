/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the agent asks of the opener. The reply is the same struct, with the results filled in. */
#pragma once

#include <limits.h>

#include "track/finder.h"
#include "util/channel.h"

enum request_kind {
	REQUEST_SCAN,	 /* gives the mappings of .search.task */
	REQUEST_HOLD,	 /* gives a handle on a mapped file, before that can vanish */
	REQUEST_OWNER,	 /* .path, a cgroup's, becomes a struct owner_names */
	REQUEST_SOURCE,	 /* gives a copy of the source file at .path */
	REQUEST_PING,	 /* only comes back */
	REQUEST_SPAWNED, /* comes unasked, with the channel of a new symbolizer: .search.task */
	/* The rest send a file on to the symbolizer, as .object. */
	REQUEST_MAPPED,	  /* and give a handle on it too */
	REQUEST_RECORDED, /* at .path */
	REQUEST_CACHED,	  /* any copy of .search.build_id */
	REQUEST_VDSO,	  /* the running kernel's */
	REQUEST_PERF_MAP, /* or the jitdump at .path */
};

/* The descriptors that come with a request. After our own root may follow any others. */
enum { FD_SYMBOLIZER, FD_HANDLE, FD_ROOT, FD_OWN_ROOT };

struct request {
	enum request_kind kind;
	uint32_t slot;
	int64_t object;
	struct file_search search;
	struct perf_map_owner owner;
	uint32_t lines;	   /* scans: how many may be read, and then how many of those are left */
	bool with_data;	   /* scans: also the mappings that hold no code */
	bool by_address;   /* see struct resolver_options */
	bool without_root; /* the object is shared, so no root's debug file may name it */
	/* Results. */
	int32_t status;
	uint64_t began, cpu_ns;
	char path[];
};

union request_buffer {
	struct request request;
	char bytes[sizeof(struct request) + PATH_MAX];
};

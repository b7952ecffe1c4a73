/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The build ids that a recording vouches for, and perf's cache of the files that have them. */
#pragma once

#include "model/sideband.h"
#include "util/hashset.h"

struct build_id {
	uint8_t bytes[MAX_BUILD_ID]; /* padded with zeros, as older recordings have it */
	size_t size;		     /* 0 if unknown */
	bool ambiguous;		     /* the recording has several for one path */
};

struct build_ids {
	struct hashset by_path;
	bool incomplete; /* one was dropped for lack of memory */
};

struct build_id build_id_of(const uint8_t *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* To and from hexadecimal. Text that is no build id gives one of size 0. */
void build_id_hex(const struct build_id *id, char hex[2 * MAX_BUILD_ID + 1]);
struct build_id build_id_parse(const char *hex);

void build_ids_add(struct build_ids *ids, const struct sideband *record);
struct build_id build_ids_find(const struct build_ids *ids, const char *path);
void build_ids_clear(struct build_ids *ids);

/* Opens @entry (elf, debug, vdso or kallsyms) in perf's cache. A descriptor or -errno. */
int build_id_open_cached(const struct build_id *id, const char *entry);

/* The running kernel's. */
struct build_id build_id_of_kernel(void);

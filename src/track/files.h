/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What mappings map: one entry for each name and identity, shared by all processes. */
#pragma once

#include "model/sideband.h"
#include "resolve/cache/objects.h"

enum file_kind {
	FILE_REGULAR,
	FILE_ANON, /* private memory: heap, stack and the rest */
	FILE_SHM,  /* shared memory without a name */
	FILE_VDSO,
	FILE_SPECIAL, /* [vvar] and the like, a kernel module or a BPF program */
};

/* Compared as bytes. */
struct file_id {
	uint64_t device, inode, generation;
	uint64_t scope; /* tells apart files whose device and inode may be equal */
	uint8_t build_id[MAX_BUILD_ID];
	uint32_t build_id_size;
};

struct file {
	struct object *object; /* NULL until sampled */
	const char *name;      /* escaped, as `dso` and `data_object` show it */
	enum file_kind kind;
	unsigned int refs; /* mappings; files_settle() frees the entry some time after the last */
	bool refused;	   /* a file was found, but of another build */
	bool superseded;   /* rewritten in place: new mappings get a new entry */
	uint64_t failed_round;
	uint64_t idle_since;
	/* Live only. */
	int handle;	    /* keeps the file reachable once it is deleted; -1 if there is none */
	uint64_t stamp;	    /* of its size and modification time; 0 until it is found */
	uint64_t touched;   /* its change time when it was stamped */
	uint64_t mapped;    /* when it was first seen mapped */
	uint64_t checked;   /* when it was last seen unchanged, or sought */
	uint64_t rewritten; /* when it was written, if that came before we found it */

	struct file_id id;
	char path[]; /* raw, as the process sees it */
};

struct files {
	struct hashset set;
	size_t handles, max_handles;
	size_t keep_sampled; /* while there are fewer entries, those with an object stay */
};

/* The entry, made if need be, or NULL. It lasts until files_settle() unless a mapping takes it. */
struct file *files_get(struct files *files, const char *path, const struct file_id *id,
		       uint64_t time);

/* Takes over @handle, and closes it if too many are held. -1 drops the one that is held. */
void files_hold(struct files *files, struct file *file, int handle);

void files_settle(struct files *files, uint64_t time);
void files_clear(struct files *files);

/* The length of @path without the mark that the kernel gives to an unlinked file. */
size_t path_length(const char *path);

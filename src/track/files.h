/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What mappings map: one entry for each name and identity, shared by the processes of a root. */
#pragma once

#include "model/sideband.h"
#include "track/roots.h"
#include "util/file_state.h"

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
	uint64_t scope;	 /* the root; for a vDSO, whether it is the 32-bit one */
	uint64_t member; /* for an ELF file within this one: the offset of its code; else 0 */
	uint8_t build_id[MAX_BUILD_ID];
	uint32_t build_id_size;
};

/* Live: what tells the contents that were mapped from whatever is written to the inode later. */
struct file_version {
	uint64_t stamp;		 /* of its size and modification time; 0 until it is found */
	uint64_t touched;	 /* its change time when it was stamped */
	uint64_t mapped;	 /* when it was first seen mapped */
	uint64_t checked;	 /* when it was last seen unchanged, or sought */
	uint64_t rewritten;	 /* when it was written, if that came before we found it */
	struct file_state state; /* at the last check */
};

struct file {
	const struct text *name; /* as `dso` and `data_object` show it */
	enum file_kind kind;
	unsigned int refs; /* files_settle() frees the entry some time after the last has gone */
	uint64_t idle_since;
	struct root *root; /* where it and its debug files are; NULL is our own */
	int handle;	   /* keeps the file reachable once it is deleted; -1 if there is none */
	struct file_version version;
	bool superseded;	/* new mappings get another entry */
	struct file *successor; /* stands for it in mappings made after version.rewritten */
	struct file *member;	/* the next in the list of those within it */
	/* For whoever loads its symbols. */
	int64_t object; /* 0 until it is sampled */
	bool busy, identified;
	bool refused;  /* a file was found, but of another build */
	bool in_cache; /* so perf's copy is tried in its place */
	int error;     /* of the last attempt */
	unsigned int failures;
	uint64_t retry_at;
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
		       struct root *root, uint64_t time);

/* The entry for the ELF file that may lie within @file at @offset. @file if there is no room. */
struct file *files_member(struct files *files, struct file *file, uint64_t offset);

/* Takes what a search has found: @version, and @handle unless that is negative. */
void files_found(struct files *files, struct file *file, const struct file_version *version,
		 int handle);

/* Whether @handle has other contents than @version. The check may ask the file system. */
bool file_has_changed(struct file_version *version, int handle, int statx_flags);

/* Whether it may have been written by @time. This asks no file system. */
bool file_is_outdated(struct file *file, uint64_t time);

void files_settle(struct files *files, uint64_t time);
void files_clear(struct files *files);

/* The length of @path without the mark that the kernel gives to an unlinked file. */
size_t path_length(const char *path);

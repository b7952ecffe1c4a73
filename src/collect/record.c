// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/record.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

struct task_body {
	int32_t pid, parent_pid, tid, parent_tid;
};

struct comm_body {
	int32_t pid, tid;
};

struct mmap_body {
	int32_t pid, tid;
	uint64_t start, size, offset;
};

struct mmap2_body {
	struct mmap_body mmap;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, reserved[3], build_id[MAX_BUILD_ID];
		};
	};
	uint32_t protection, flags;
};

struct ksymbol_body {
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
};

union body {
	struct task_body task;
	struct comm_body comm;
	struct mmap_body mmap;
	struct mmap2_body mmap2;
	struct ksymbol_body ksymbol;
};

static void decode_task(const struct perf_event_header *header, const union body *body,
			struct sideband *out)
{
	out->kind = header->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
	out->pid = body->task.pid;
	out->tid = body->task.tid;
	out->parent_pid = body->task.parent_pid;
	out->parent_tid = body->task.parent_tid;
}

static void decode_comm(const struct perf_event_header *header, const union body *body,
			struct sideband *out)
{
	out->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? SIDEBAND_EXEC : SIDEBAND_COMM;
	out->pid = body->comm.pid;
	out->tid = body->comm.tid;
}

static void decode_mmap(const struct perf_event_header *header, const union body *body,
			struct sideband *out)
{
	bool kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	out->kind = SIDEBAND_MMAP;
	out->pid = kernel ? -1 : body->mmap.pid;
	out->tid = body->mmap.tid;
	out->mapping.start = body->mmap.start;
	out->mapping.size = body->mmap.size;
	out->mapping.offset = body->mmap.offset;
	out->mapping.executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void decode_mmap2(const struct perf_event_header *header, const union body *body,
			 struct sideband *out)
{
	const struct mmap2_body *mmap2 = &body->mmap2;
	struct sideband_mapping *mapping = &out->mapping;

	decode_mmap(header, body, out);
	mapping->shared = mmap2->flags & MAP_SHARED;
	if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mapping->build_id_size = MIN(mmap2->build_id_size, MAX_BUILD_ID);
		memcpy(mapping->build_id, mmap2->build_id, mapping->build_id_size);
	} else {
		mapping->device = makedev(mmap2->major, mmap2->minor);
		mapping->inode = mmap2->inode;
		mapping->generation = mmap2->generation;
	}
}

static void decode_ksymbol(const struct perf_event_header *header, const union body *body,
			   struct sideband *out)
{
	bool gone = body->ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

	out->kind = gone ? SIDEBAND_KSYMBOL_GONE : SIDEBAND_KSYMBOL;
	out->pid = -1;
	out->mapping.start = body->ksymbol.start;
	out->mapping.size = body->ksymbol.size;
}

static const struct record_layout {
	size_t size;
	bool named; /* a string follows the fixed part */
	void (*decode)(const struct perf_event_header *, const union body *, struct sideband *);
} layouts[] = {
	[PERF_RECORD_FORK] = { sizeof(struct task_body), false, decode_task },
	[PERF_RECORD_EXIT] = { sizeof(struct task_body), false, decode_task },
	[PERF_RECORD_COMM] = { sizeof(struct comm_body), true, decode_comm },
	[PERF_RECORD_MMAP] = { sizeof(struct mmap_body), true, decode_mmap },
	[PERF_RECORD_MMAP2] = { sizeof(struct mmap2_body), true, decode_mmap2 },
	[PERF_RECORD_KSYMBOL] = { sizeof(struct ksymbol_body), true, decode_ksymbol },
};

int record_decode(const void *record, struct sideband *out)
{
	const char *bytes = record;
	struct perf_event_header header;
	const struct record_layout *layout;
	union body body;
	size_t fixed;

	memcpy(&header, bytes, sizeof(header));
	if (header.type >= ARRAY_SIZE(layouts) || !layouts[header.type].decode)
		return -ENOENT;
	layout = &layouts[header.type];
	fixed = sizeof(header) + layout->size;
	if (header.size < fixed ||
	    (layout->named && !memchr(bytes + fixed, 0, header.size - fixed)))
		return -EBADMSG;
	memcpy(&body, bytes + sizeof(header), layout->size);
	*out = (struct sideband){ .name = layout->named ? raw_of(bytes + fixed) : NULL };
	layout->decode(&header, &body, out);
	return 0;
}

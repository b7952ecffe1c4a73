// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/jitdump.h"

#include <string.h>
#include <unistd.h>

#define MAGIC 0x4a695444
#define HEADER_BYTES 40
#define RECORD_HEADER_BYTES 16
/* Read past the chunk, for the name in its last record. */
#define TAIL_BYTES 2048

enum { CODE_LOAD, CODE_MOVE };

struct code_record {
	uint32_t kind, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t vma;
	union {
		struct {
			uint64_t start, size, index; /* the name follows, and then the code */
		} load;
		struct {
			uint64_t from, to, size;
		} move;
	};
};

uint64_t jitdump_first_record(int fd)
{
	struct {
		uint32_t magic, version, size;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || header.magic != MAGIC)
		return 0;
	return MAX(header.size, HEADER_BYTES);
}

int jitdump_read(int fd, uint64_t *at, uint64_t end, uint64_t size,
		 void (*take)(void *ctx, uint64_t start, uint64_t size, const char *name),
		 void *ctx)
{
	char bytes[JITDUMP_CHUNK_BYTES + TAIL_BYTES + 1];
	uint64_t first = *at;
	struct code_record record;
	ssize_t got;

	if (first >= end || end - first > JITDUMP_CHUNK_BYTES)
		return 0;
	got = pread(fd, bytes, sizeof(bytes) - 1, first);
	if (got < 0)
		return -errno;
	memset(bytes + got, 0, sizeof(bytes) - got);
	for (; *at < end; *at += record.size) {
		const char *name = bytes + (*at - first) + sizeof(record);

		memcpy(&record, bytes + (*at - first), sizeof(record));
		if (record.size < RECORD_HEADER_BYTES || *at + record.size > size)
			break;
		if (record.size <= sizeof(record))
			continue;
		if (record.kind == CODE_MOVE)
			take(ctx, record.move.to, record.move.size, "");
		else if (record.kind == CODE_LOAD)
			take(ctx, record.load.start, record.load.size,
			     strnlen(name, TAIL_BYTES) < record.size - sizeof(record) ? name : "");
	}
	return 0;
}

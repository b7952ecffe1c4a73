// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/repeats.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

void repeats_begin_file(struct repeats *repeats)
{
	repeats->trail = 0;
}

int repeats_check_dump(struct repeats *repeats, const struct logged_dump *dump)
{
	uint64_t hash = dump->hash;
	int result = hashset_mark(&repeats->seen, hash);

	/*
	 * With a time in whole seconds, two short intervals may be equal in everything. Such a dump
	 * is a repeat only if the same dumps led up to it within that second.
	 */
	if (result >= 0 && dump->end_ns && dump->seconds < 1 &&
	    !node_get(dump->json, LOG_NANOSECONDS)) {
		bool equal = result;

		repeats->trail = hash_bytes(&hash, sizeof(hash),
					    repeats->second == dump->end_ns ? repeats->trail : 0);
		result = hashset_mark(&repeats->seen, repeats->trail);
		repeats->lookalikes += equal && !result;
	} else if (repeats->second != dump->end_ns) {
		repeats->trail = 0;
	}
	repeats->second = dump->end_ns;
	repeats->dumps += result > 0;
	return result;
}

/* A regular file that cannot be read is left for the reader of recordings to explain. */
static bool hash_regular(int fd, uint64_t *hash)
{
	char block[64 << 10];
	struct stat status;
	ssize_t got;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;
	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		*hash = hash_bytes(block, got, *hash);
	return !got;
}

static bool hash_part(int folder, const char *name, uint64_t *hash)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool hashed = fd >= 0 && hash_regular(fd, hash);

	if (fd >= 0)
		close(fd);
	return hashed;
}

int repeats_check_recording(struct repeats *repeats, int fd)
{
	char name[32] = "data";
	unsigned int parts = 0;
	uint64_t hash = 0;

	while (hash_part(fd, name, &hash))
		snprintf(name, sizeof(name), "data.%u", parts++);
	return parts || hash_regular(fd, &hash) ? hashset_mark(&repeats->seen, hash) : 0;
}

void repeats_report(const struct repeats *repeats)
{
	if (repeats->dumps)
		notice("each dump counts once; repeats left out: %" PRIu64, repeats->dumps);
	if (repeats->lookalikes)
		notice("warning: dumps of under a second that equal an earlier one, and were counted since they may be other intervals: %" PRIu64,
		       repeats->lookalikes);
}

void repeats_release(struct repeats *repeats)
{
	hashset_clear(&repeats->seen, NULL);
}

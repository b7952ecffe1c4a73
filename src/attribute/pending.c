// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/pending.h"

#include <string.h>

#define SOURCE_BYTES offsetof(struct sample, keys)
#define STRINGS 3

/* Followed by the stack, and by those strings whose pointers are not NULL. */
struct pending_record {
	uint32_t size;
	enum ip_rule rule;
	char sample[SOURCE_BYTES];
};

static size_t stack_bytes(const struct sample *sample)
{
	return sample->stack ? (sample->kernel_depth + sample->user_depth) * sizeof(uint64_t) : 0;
}

static void note_time(struct pending *pending, uint64_t time, bool first)
{
	pending->oldest = first ? time : MIN(pending->oldest, time);
	pending->newest = first ? time : MAX(pending->newest, time);
}

int pending_add(struct pending *pending, const struct sample *sample, enum ip_rule rule)
{
	const struct raw *strings[STRINGS] = { sample->comm, sample->cgroup, sample->cgroup_v1 };
	size_t size = sizeof(struct pending_record) + stack_bytes(sample);
	struct pending_record *record;
	char *at;

	for (int i = 0; i < STRINGS; i++)
		size += strings[i] ? strlen(raw_bytes(strings[i])) + 1 : 0;
	size = roundup(size, sizeof(uint64_t));
	record = (void *)buffer_reserve(&pending->records, size);
	if (!record)
		return -ENOMEM;
	record->size = size;
	record->rule = rule;
	memcpy(record->sample, sample, SOURCE_BYTES);
	at = sample->stack ? mempcpy(record + 1, sample->stack, stack_bytes(sample)) : record + 1;
	for (int i = 0; i < STRINGS; i++)
		at = strings[i] ? stpcpy(at, raw_bytes(strings[i])) + 1 : at;
	note_time(pending, sample->time, !pending->records.size);
	pending->records.size += size;
	return 0;
}

static void unpack(const struct pending_record *record, struct sample *sample)
{
	const struct raw **strings[STRINGS] = { &sample->comm, &sample->cgroup,
						&sample->cgroup_v1 };
	const char *at = (const char *)(record + 1);

	memcpy(sample, record->sample, SOURCE_BYTES);
	sample->stack = sample->stack ? (const void *)at : NULL;
	at += stack_bytes(sample);
	for (int i = 0; i < STRINGS; i++) {
		if (*strings[i]) {
			*strings[i] = raw_of(at);
			at += strlen(at) + 1;
		}
	}
}

void pending_filter(struct pending *pending,
		    bool (*take)(void *ctx, const struct sample *sample, enum ip_rule rule),
		    void *ctx)
{
	struct buffer *records = &pending->records;
	struct sample sample;
	size_t kept = 0, size;

	for (size_t at = 0; at < records->size; at += size) {
		const struct pending_record *record = (const void *)(records->bytes + at);

		size = record->size;
		unpack(record, &sample);
		if (take(ctx, &sample, record->rule))
			continue;
		note_time(pending, sample.time, !kept);
		memmove(records->bytes + kept, record, size);
		kept += size;
	}
	records->size = kept;
	if (!kept)
		buffer_release(records);
}

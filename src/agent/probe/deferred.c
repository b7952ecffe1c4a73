// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/deferred.h"

#include <string.h>

#define MAX_DEFERRED_BYTES (2 << 20)

struct deferred_record {
	size_t size;
	unsigned int texts; /* KEY_BIT()s of the keys whose text follows */
	struct sample sample;
	struct unnamed_code unnamed[]; /* then the keys' text, and the two strings of each code */
};

bool deferred_add(struct deferred_samples *deferred, const struct sample *sample, unsigned int keys)
{
	size_t size = sizeof(struct deferred_record);
	struct deferred_record *record;
	unsigned int texts = 0;
	char *at;

	for (int key = 0; key < KEY_COUNT; key++) {
		if ((keys & KEY_BIT(key)) && !key_descs[key].numeric) {
			texts |= KEY_BIT(key);
			size += strlen(text_chars(sample->keys[key].text)) + 1;
		}
	}
	for (size_t i = 0; i < sample->unnamed_count; i++)
		size += sizeof(*sample->unnamed) + strlen(text_chars(sample->unnamed[i].dso)) +
			strlen(sample->unnamed[i].path) + 2;
	size = roundup(size, _Alignof(struct deferred_record));
	if (deferred->records.size + size > MAX_DEFERRED_BYTES)
		return false;
	record = (void *)buffer_reserve(&deferred->records, size);
	if (!record)
		return false;
	*record = (struct deferred_record){ size, texts, *sample };
	/* The keys stand for these by now. */
	record->sample.comm = record->sample.cgroup = record->sample.cgroup_v1 = NULL;
	record->sample.stack = NULL;
	at = (char *)(record->unnamed + sample->unnamed_count);
	for (; texts; texts &= texts - 1)
		at = stpcpy(at, text_chars(sample->keys[__builtin_ctz(texts)].text)) + 1;
	for (size_t i = 0; i < sample->unnamed_count; i++) {
		record->unnamed[i] = sample->unnamed[i];
		at = stpcpy(at, text_chars(sample->unnamed[i].dso)) + 1;
		at = stpcpy(at, sample->unnamed[i].path) + 1;
	}
	deferred->records.size += size;
	return true;
}

void deferred_filter(struct deferred_samples *deferred,
		     bool (*take)(void *ctx, struct sample *sample), void *ctx)
{
	struct buffer *records = &deferred->records;
	size_t kept = 0, size;

	for (size_t at = 0; at < records->size; at += size) {
		struct deferred_record *record = (void *)(records->bytes + at);
		const char *text = (char *)(record->unnamed + record->sample.unnamed_count);

		size = record->size;
		for (unsigned int left = record->texts; left; left &= left - 1) {
			record->sample.keys[__builtin_ctz(left)].text = text_cast(text);
			text += strlen(text) + 1;
		}
		record->sample.unnamed = record->unnamed;
		for (size_t i = 0; i < record->sample.unnamed_count; i++) {
			record->unnamed[i].dso = text_cast(text);
			record->unnamed[i].path = text + strlen(text) + 1;
			text = record->unnamed[i].path + strlen(record->unnamed[i].path) + 1;
		}
		if (take(ctx, &record->sample))
			continue;
		memmove(records->bytes + kept, record, size);
		kept += size;
	}
	records->size = kept;
	if (!kept)
		buffer_release(records);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/data_types.h"

#include <stdlib.h>
#include <string.h>

#include "symbolize/dataflow.h"
#include "symbolize/type_names.h"
#include "util/clock.h"
#include "util/text.h"

#define MAX_CACHED_BYTES (2U << 20)
#define RETRY_NS (30 * NS_PER_SECOND)

struct data_types {
	struct binary *binary;
	struct code *code;
	struct hashset functions; /* a buffer of struct typed_access, by the function's DIE */
	size_t cached_bytes;
	uint64_t starved, retry_time; /* the last function that memory was too short for */
	struct type_names names;
	struct buffer text;
	struct buffer layout; /* the last that was asked for, since it comes a member at a time */
	const void *layout_type;
};

static void free_function(void *accesses)
{
	buffer_release(accesses);
	free(accesses);
}

static void forget(struct data_types *types)
{
	hashset_clear(&types->functions, free_function);
	type_names_release(&types->names);
	types->cached_bytes = 0;
}

void data_types_free(struct data_types *types)
{
	if (!types)
		return;
	forget(types);
	buffer_release(&types->text);
	buffer_release(&types->layout);
	free(types);
}

/* A function that cannot be analysed is remembered as one without accesses. */
static int analyse(struct data_types *types, struct debuginfo *info, uint64_t address,
		   struct scopes *scopes, struct buffer *accesses)
{
	struct routine routine = { 0 };
	uint64_t start, end;
	bool fixed = !binary_extent(types->binary, &start, &end) && start >= LOWEST_FIXED_ADDRESS;
	int ret;

	if (binary_is_folded(types->binary, address))
		return 0;
	ret = routine_read(info, types->code, scopes, &routine);
	ret = ret ?: dataflow_run(info, &routine, fixed, accesses);
	routine_release(&routine);
	if (ret)
		buffer_release(accesses);
	return ret == -ENOMEM ? ret : 0;
}

static int compare_to_access(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct typed_access *access = item;

	return COMPARE(address, access->address);
}

static int find_position(struct data_types *types, uint64_t address, struct type_position *position)
{
	struct debuginfo *info = binary_debuginfo(types->binary, true);
	const struct typed_access *access = NULL;
	struct buffer *accesses;
	struct scopes scopes;
	uint64_t hash;

	if (!info || debuginfo_scopes(info, address, &scopes))
		return -ENOENT;
	if (!scopes.count)
		return scopes.lacks_split ? NO_SPLIT_DWARF : -ENOENT;
	hash = hash_number((uintptr_t)scopes.dies->addr);
	accesses = hashset_find(&types->functions, hash, NULL, NULL);
	if (!accesses) {
		if (hash == types->starved && now_ns() < types->retry_time)
			return -ENOMEM;
		if (types->cached_bytes > MAX_CACHED_BYTES)
			forget(types);
		accesses = calloc(1, sizeof(*accesses));
		if (!accesses)
			return -ENOMEM;
		if (analyse(types, info, address, &scopes, accesses) ||
		    hashset_add(&types->functions, hash, accesses)) {
			free_function(accesses);
			types->starved = hash;
			types->retry_time = now_ns() + RETRY_NS;
			return -ENOMEM;
		}
		types->cached_bytes += sizeof(*accesses) + accesses->capacity;
	}
	if (accesses->size)
		access = bsearch(&address, accesses->bytes, accesses->size / sizeof(*access),
				 sizeof(*access), compare_to_access);
	return access && position_find(access->type, (struct place){ (int64_t)access->offset },
				       position) ?
		       0 :
		       -ENOENT;
}

static int answer_member(struct data_types *types, struct type type, uint32_t index, char *data)
{
	const size_t size = sizeof(struct layout_member);

	if (types->layout_type != type.die.addr || types->layout.failed) {
		buffer_release(&types->layout);
		type_names_layout(&types->names, type, &types->layout);
		types->layout_type = type.die.addr;
	}
	if (types->layout.failed || index >= types->layout.size / size)
		return types->layout.failed ? -ENOMEM : -ERANGE;
	memcpy(data, types->layout.bytes + index * size, size);
	return size;
}

int data_types_answer(struct data_types **cache, struct binary *binary, struct code *code,
		      const struct question *question, struct answer *answer,
		      char data[MAX_TYPE_ANSWER])
{
	const struct type_level *subject;
	struct data_types *types;
	struct type_position position;
	int ret;

	if (!binary)
		return -ENOENT;
	types = *cache = *cache ?: calloc(1, sizeof(*types));
	if (!types)
		return -ENOMEM;
	types->binary = binary;
	types->code = code;
	ret = find_position(types, question->address, &position);
	if (ret)
		return ret;
	subject = type_names_subject(&types->names, &position);
	answer->number = subject->offset;
	answer->end = type_size(&subject->type);
	if (question->topic == TOPIC_LAYOUT)
		return answer_member(types, subject->type, question->detail, data);
	buffer_clear(&types->text);
	if (question->topic == TOPIC_DATA_TYPE)
		type_names_type(&types->names, subject->type, &types->text);
	else
		type_names_field(&types->names, &position, &types->text);
	if (types->text.failed || !types->text.size)
		return types->text.failed ? -ENOMEM : -ENOENT;
	return (int)strlen(text_chars(
		       text_escape(types->text.bytes, TEXT_NAME, data, MAX_TYPE_ANSWER))) +
	       1;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/log_object.h"

/* Above every real PID, so that no perf map is taken for theirs. */
#define FIRST_PID (1 << 23)

int log_objects_open(struct log_objects *objects, const struct agent_options *options,
		     unsigned int keys, void (*deliver)(void *ctx, struct sample *sample),
		     void *ctx, struct error *err)
{
	const struct resolver_options resolving = { .keys = keys,
						    .symfs = options->symfs,
						    .by_address = true,
						    .max_memory = options->max_memory,
						    .deliver = deliver,
						    .ctx = ctx };

	return resolver_new(&resolving, &objects->resolver, err);
}

void log_objects_release(struct log_objects *objects)
{
	resolver_free(objects->resolver);
	hashset_clear(&objects->mapped, free);
}

/* The PID that stands for the file, or 0. */
static int32_t get_process(struct resolver *resolver, struct hashset *mapped, const char *build_id,
			   const char *path)
{
	struct build_id id = build_id_parse(build_id);
	struct sideband record = { SIDEBAND_MMAP, .name = raw_of(*path == '/' ? path : "/") };
	uint64_t hash = hash_bytes(path, strlen(path), hash_bytes(build_id, strlen(build_id), 0));
	int32_t *pid = id.size ? hashset_get(mapped, hash, NULL, NULL, sizeof(*pid)) : NULL;

	if (!pid || *pid)
		return pid ? *pid : 0;
	record.pid = record.tid = *pid = FIRST_PID + (int32_t)mapped->count;
	record.mapping = (struct sideband_mapping){ 0, OFFSET_IS_ADDRESS, OFFSET_IS_ADDRESS,
						    .build_id_size = id.size, .executable = true };
	memcpy(record.mapping.build_id, id.bytes, sizeof(id.bytes));
	resolver_sideband(resolver, &record);
	return *pid;
}

void log_objects_sample(struct log_objects *objects, const char *build_id, const char *path,
			uint64_t address)
{
	int32_t pid = get_process(objects->resolver, &objects->mapped, build_id, path);
	struct sample sample = { .time = 1, .pid = pid, .tid = pid, .ip = address };

	if (!pid)
		return;
	resolver_sample(objects->resolver, &sample, IP_AS_IS);
	resolver_flush(objects->resolver, true);
}

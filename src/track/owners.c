// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/owners.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#define SHORT_ID_LENGTH 12
#define IDLE_NS (30 * NS_PER_SECOND)
/* The kubelet links a container's log only once it runs, so a missing name is sought again. */
#define FIRST_RETRY_NS (NS_PER_SECOND / 2)
#define MAX_RETRY_DOUBLINGS 8

struct owner {
	const struct text *cgroup, *container, *pod; /* the last two are NULL outside one */
	uint64_t used, retry_at;
	unsigned int tries;
	char path[];
};

static void free_owner(void *item)
{
	struct owner *owner = item;

	text_free(owner->cgroup);
	text_free(owner->container);
	text_free(owner->pod);
	free(owner);
}

/* An empty name changes nothing. */
static int set_text(const struct text **text, const char *raw)
{
	char escaped[PATH_MAX];
	const struct text *copy =
		*raw ? text_dup(text_escape(raw, TEXT_NAME, escaped, sizeof(escaped))) : NULL;

	if (!copy)
		return *raw ? -ENOMEM : 0;
	text_free(*text);
	*text = copy;
	return 0;
}

static bool has_path(const void *item, const void *path)
{
	return !strcmp(((const struct owner *)item)->path, path);
}

static struct owner *owner_new(const char *path)
{
	size_t size = strlen(path) + 1;
	struct owner *owner = calloc(1, sizeof(*owner) + size);
	struct cgroup_ids ids;

	if (!owner)
		return NULL;
	memcpy(owner->path, path, size);
	cgroup_path_parse(path, &ids);
	ids.container[SHORT_ID_LENGTH] = ids.pod[SHORT_ID_LENGTH] = '\0';
	if (set_text(&owner->cgroup, *path ? path : "/") ||
	    set_text(&owner->container, ids.machine[0] ? ids.machine : ids.container) ||
	    set_text(&owner->pod, ids.pod)) {
		free_owner(owner);
		return NULL;
	}
	return owner;
}

static struct owner *owner_of(struct owners *owners, const char *path, uint64_t time)
{
	uint64_t hash = hash_bytes(path, strlen(path) + 1, 0);
	struct owner *owner = hashset_find(&owners->set, hash, has_path, path);

	owner = owner ?: hashset_adopt(&owners->set, hash, owner_new(path), free_owner);
	if (owner)
		owner->used = MAX(owner->used, time);
	return owner;
}

/* A host with v1 hierarchies may leave every task in the root of the unified one, or not. */
static struct owner *choose(struct owners *owners, const struct sample *sample)
{
	struct owner *unified = NULL, *v1 = NULL;

	if (sample->cgroup) {
		unified = owner_of(owners, raw_bytes(sample->cgroup), sample->time);
		if (!unified || unified->container)
			return unified;
	}
	if (!sample->cgroup_v1)
		return unified;
	v1 = owner_of(owners, raw_bytes(sample->cgroup_v1), sample->time);
	if (!v1 || v1->container || !unified || !text_compare(unified->cgroup, TEXT("/")))
		return v1;
	return unified;
}

bool owners_seek_names(const char *path, int root_fd, bool live, struct owner_names *names)
{
	struct cgroup_ids ids;
	bool complete;
	int host_fd;

	cgroup_path_parse(path, &ids);
	complete = container_names_find(root_fd, &ids, names);
	/* In a container that shares the host's PIDs, this is the host's root. */
	host_fd = !complete && live ? open("/proc/1/root", O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	if (host_fd < 0)
		return complete;
	complete = container_names_find(host_fd, &ids, names);
	close(host_fd);
	return complete;
}

void owners_named(struct owners *owners, const char *path, const struct owner_names *names,
		  bool complete)
{
	struct owner *owner = owner_of(owners, path, 0);

	if (!owner)
		return;
	if (!complete && owners->live)
		owner->retry_at =
			owner->used + (FIRST_RETRY_NS << MIN(owner->tries, MAX_RETRY_DOUBLINGS));
	owner->tries++;
	if (names) {
		set_text(&owner->container, names->container);
		set_text(&owner->pod, names->pod);
	}
}

const char *owners_fill(struct owners *owners, unsigned int keys, struct sample *sample,
			bool *waiting)
{
	struct owner *owner = choose(owners, sample);
	union value *values = sample->keys;

	if (!owner) {
		values[KEY_CGROUP].text = values[KEY_CONTAINER].text = values[KEY_POD].text =
			sample->flags & SAMPLE_OVERFLOW ? TEXT(NAME_OVERFLOW) : TEXT(NAME_UNKNOWN);
		return NULL;
	}
	values[KEY_CGROUP].text = owner->cgroup;
	values[KEY_CONTAINER].text = owner->container ?: TEXT(NAME_NONE);
	values[KEY_POD].text = owner->pod ?: TEXT(NAME_NONE);
	if (!(keys & (KEY_BIT(KEY_CONTAINER) | KEY_BIT(KEY_POD))) ||
	    !(owner->container || owner->pod))
		return NULL;
	*waiting |= !owner->tries;
	if (owner->retry_at)
		return NULL;
	owner->retry_at = UINT64_MAX;
	return owner->path;
}

static bool keep_owner(void *item, void *ctx)
{
	uint64_t time = *(const uint64_t *)ctx;
	struct owner *owner = item;

	if (owner->used + IDLE_NS < time) {
		free_owner(owner);
		return false;
	}
	if (owner->retry_at < time)
		owner->retry_at = 0;
	return true;
}

void owners_settle(struct owners *owners, uint64_t time)
{
	hashset_filter(&owners->set, keep_owner, &time);
}

void owners_clear(struct owners *owners)
{
	hashset_clear(&owners->set, free_owner);
}

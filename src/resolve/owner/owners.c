// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/owner/owners.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "track/container_names.h"
#include "util/text.h"

#define SHORT_ID_LENGTH 12
#define IDLE_NS (30 * NS_PER_SECOND)
/* The kubelet links a container's log only once it runs, so a missing name is sought again. */
#define FIRST_RETRY_NS (NS_PER_SECOND / 2)
#define MAX_RETRY_DOUBLINGS 8

struct owner {
	char *cgroup, *container, *pod; /* escaped; the last two are NULL until named */
	bool in_container, in_pod;
	uint64_t used, retry_at;
	unsigned int tries;
	char path[];
};

static void free_owner(void *item)
{
	struct owner *owner = item;

	free(owner->cgroup);
	free(owner->container);
	free(owner->pod);
	free(owner);
}

static void set_text(char **text, const char *raw)
{
	char escaped[PATH_MAX];
	char *copy = strdup(text_chars(text_escape(raw, TEXT_NAME, escaped, sizeof(escaped))));

	if (copy) {
		free(*text);
		*text = copy;
	}
}

static bool has_path(const void *item, const void *path)
{
	return !strcmp(((const struct owner *)item)->path, path);
}

static struct owner *owner_of(struct owners *owners, const char *path, uint64_t time)
{
	size_t size = strlen(path) + 1;
	uint64_t hash = hash_bytes(path, size, 0);
	struct owner *owner = hashset_find(&owners->set, hash, has_path, path);
	struct cgroup_ids ids;

	if (!owner) {
		owner = calloc(1, sizeof(*owner) + size);
		if (!owner)
			return NULL;
		memcpy(owner->path, path, size);
		set_text(&owner->cgroup, *path ? path : "/");
		if (!owner->cgroup || hashset_add(&owners->set, hash, owner)) {
			free_owner(owner);
			return NULL;
		}
		cgroup_path_parse(path, &ids);
		owner->in_container = ids.container[0] || ids.machine[0];
		owner->in_pod = ids.pod[0];
	}
	owner->used = MAX(owner->used, time);
	return owner;
}

/* A host with v1 hierarchies may leave every task in the root of the unified one, or not. */
static struct owner *choose(struct owners *owners, const struct sample *sample)
{
	struct owner *unified = NULL, *v1 = NULL;

	if (sample->cgroup) {
		unified = owner_of(owners, raw_bytes(sample->cgroup), sample->time);
		if (!unified || unified->in_container)
			return unified;
	}
	if (!sample->cgroup_v1)
		return unified;
	v1 = owner_of(owners, raw_bytes(sample->cgroup_v1), sample->time);
	if (!v1 || v1->in_container || !unified || !strcmp(unified->cgroup, "/"))
		return v1;
	return unified;
}

static bool find_names(const struct owners *owners, const struct cgroup_ids *ids,
		       struct owner_names *names)
{
	bool complete = node_names_find(owners->root_fd, ids, names);
	int host_fd;

	if (complete || !owners->live)
		return complete;
	/* In a container that shares the host's PIDs, this is the host's root. */
	host_fd = open("/proc/1/root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (host_fd < 0)
		return false;
	complete = node_names_find(host_fd, ids, names);
	close(host_fd);
	return complete;
}

static void name_owner(const struct owners *owners, struct owner *owner)
{
	struct owner_names names = { 0 };
	struct cgroup_ids ids;

	cgroup_path_parse(owner->path, &ids);
	snprintf(names.container, sizeof(names.container), "%s", ids.machine);
	if (find_names(owners, &ids, &names) || !owners->live)
		owner->retry_at = UINT64_MAX;
	else
		owner->retry_at =
			owner->used + (FIRST_RETRY_NS << MIN(owner->tries, MAX_RETRY_DOUBLINGS));
	owner->tries++;
	ids.container[SHORT_ID_LENGTH] = ids.pod[SHORT_ID_LENGTH] = '\0';
	if (names.container[0] || (!owner->container && owner->in_container))
		set_text(&owner->container, names.container[0] ? names.container : ids.container);
	if (names.pod[0] || (!owner->pod && owner->in_pod))
		set_text(&owner->pod, names.pod[0] ? names.pod : ids.pod);
}

void owners_fill(struct owners *owners, unsigned int keys, struct place *place)
{
	struct owner *owner = choose(owners, place->sample);
	union value *values = place->keys;

	if (!owner) {
		values[KEY_CGROUP].text = values[KEY_CONTAINER].text = values[KEY_POD].text =
			text_cast(place->sample->flags & SAMPLE_OVERFLOW ? NAME_OVERFLOW :
									   NAME_UNKNOWN);
		return;
	}
	if (!owner->retry_at && keys & (KEY_BIT(KEY_CONTAINER) | KEY_BIT(KEY_POD)) &&
	    (owner->in_container || owner->in_pod))
		name_owner(owners, owner);
	values[KEY_CGROUP].text = text_cast(owner->cgroup);
	values[KEY_CONTAINER].text =
		text_cast(owner->container ?: (owner->in_container ? NAME_UNKNOWN : NAME_NONE));
	values[KEY_POD].text = text_cast(owner->pod ?: (owner->in_pod ? NAME_UNKNOWN : NAME_NONE));
}

static bool keep_owner(void *item, void *ctx)
{
	uint64_t time = *(const uint64_t *)ctx;
	struct owner *owner = item;

	if (owner->used + IDLE_NS < time) {
		free_owner(owner);
		return false;
	}
	/* Between drains, so that a name never changes in the middle of one. */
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

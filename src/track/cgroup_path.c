// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/cgroup_path.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define STATIC_POD_UID_LENGTH 32

#define ECS_TASK_LENGTH 32
#define SHORT_TASK_LENGTH 12

/* Where a platform writes a container's name, or an id of its own kind. */
static const struct machine_pattern {
	const char *parent; /* NULL for any */
	const char *prefix, *suffix;
	bool is_uuid; /* the name starts with one, which tells it from the platform's own groups */
} machine_patterns[] = {
	{ NULL, "machine-", ".scope" },
	{ NULL, "systemd-nspawn@", ".service" },
	{ NULL, "lxc.payload.", "" },
	{ "lxc.payload", "", "" },
	{ "lxc", "", "" }, /* also Proxmox */
	{ NULL, "", ".libvirt-lxc" },
	{ "buildkit", "", "" },
	{ "hadoop-yarn", "", "" },
	{ NULL, "apptainer-", ".scope" },
	{ NULL, "singularity-", ".scope" },
	{ "garden", "", "", true }, /* Cloud Foundry; the next two are its classes of CPU use */
	{ "good", "", "", true },
	{ "bad", "", "", true },
	{ "mesos", "", "", true },
	{ "nomad", "", "", true },
	{ "nomad.slice", "", ".scope", true },
	{ "share.slice", "", ".scope", true }, /* these two are Nomad's as well */
	{ "reserve.slice", "", ".scope", true },
};

static bool cut_suffix(char *name, const char *suffix)
{
	size_t length = strlen(name), cut = strlen(suffix);

	if (length <= cut || strcmp(name + length - cut, suffix))
		return false;
	name[length - cut] = '\0';
	return true;
}

/* podUID under cgroupfs; kubepods-QOS-podUID.slice, with _ for -, under systemd. */
static bool parse_pod(const char *name, struct cgroup_ids *ids)
{
	const char *uid = strncmp(name, "pod", 3) ? NULL : name + 3;
	size_t length;

	if (!uid && strstr(name, "kubepods") && (uid = strstr(name, "-pod")))
		uid += strlen("-pod");
	if (!uid)
		return false;
	length = strspn(uid, HEX_DIGITS "-_");
	if ((length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
	    (uid[length] && uid[length] != '.'))
		return false;
	*ids = (struct cgroup_ids){ 0 };
	for (size_t i = 0; i < length; i++)
		ids->pod[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
	return true;
}

/* ID, RUNTIME-ID, kata_ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. conmon only watches a container.
 */
static bool parse_container(char *name, struct cgroup_ids *ids)
{
	const char *id;
	size_t length;

	cut_suffix(name, ".scope");
	length = strlen(name);
	if (length < CONTAINER_ID_LENGTH || strstr(name, "conmon"))
		return false;
	id = name + length - CONTAINER_ID_LENGTH;
	if (strspn(id, HEX_DIGITS) != CONTAINER_ID_LENGTH || (id > name && !strchr("-:_", id[-1])))
		return false;
	memcpy(ids->container, id, sizeof(ids->container));
	ids->machine[0] = '\0';
	return true;
}

/* TASK-NUMBER below TASK, on Fargate and ECS Managed Instances. Only the number is its own. */
static bool parse_ecs(const char *parent, const char *name, struct cgroup_ids *ids)
{
	const char *number = name + ECS_TASK_LENGTH + 1;
	char task[ECS_TASK_LENGTH + 1];

	if (strspn(name, HEX_DIGITS) != ECS_TASK_LENGTH || number[-1] != '-' || !*number ||
	    number[strspn(number, "0123456789")])
		return false;
	snprintf(task, sizeof(task), "%.*s", ECS_TASK_LENGTH, name);
	if (!strstr(parent, task) && !strstr(parent, "ecs"))
		return false;
	snprintf(ids->machine, sizeof(ids->machine), "%.*s-%.20s", SHORT_TASK_LENGTH, name, number);
	ids->container[0] = '\0';
	return true;
}

static bool starts_with_uuid(const char *name)
{
	return strspn(name, HEX_DIGITS) == 8 && name[8] == '-' && strspn(name + 9, HEX_DIGITS) == 4;
}

static bool parse_machine(const char *parent, char *name, struct cgroup_ids *ids)
{
	for (size_t i = 0; i < ARRAY_SIZE(machine_patterns); i++) {
		const struct machine_pattern *pattern = &machine_patterns[i];
		size_t skip = strlen(pattern->prefix);

		if ((pattern->parent && strcmp(parent, pattern->parent)) ||
		    (pattern->is_uuid && !starts_with_uuid(name)) ||
		    strncmp(name, pattern->prefix, skip) ||
		    !cut_suffix(name + skip, pattern->suffix))
			continue;
		/* systemd's spelling of a dash that is no separator. */
		replace_escapes(name, "\\x2d", '-');
		snprintf(ids->machine, sizeof(ids->machine), "%s", name + skip);
		ids->container[0] = '\0';
		return true;
	}
	return false;
}

void cgroup_path_parse(const char *path, struct cgroup_ids *ids)
{
	char parent[NAME_MAX + 1] = "";

	*ids = (struct cgroup_ids){ 0 };
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		char name[NAME_MAX + 1];

		snprintf(name, sizeof(name), "%.*s", (int)MIN(length, NAME_MAX), path);
		path += length;
		parse_pod(name, ids);
		if (!parse_machine(parent, name, ids) && !parse_container(name, ids))
			parse_ecs(parent, name, ids);
		snprintf(parent, sizeof(parent), "%.*s", (int)MIN(length, NAME_MAX), path - length);
	}
}

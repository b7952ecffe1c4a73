// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/container_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "track/safe_open.h"
#include "util/json_parse.h"

#define MAX_JSON_BYTES (4 << 20)

/* A runtime's file for one container, and where in it the names are. */
static const struct config {
	const char *path_format; /* takes the id */
	const char *section, *subsection;
	const char *container, *pod, *namespace;
	const char *plain_name; /* at the top level, for a container outside Kubernetes */
} configs[] = {
	{ "/var/lib/docker/containers/%s/config.v2.json", "Config", "Labels",
	  "io.kubernetes.container.name", "io.kubernetes.pod.name", "io.kubernetes.pod.namespace",
	  "Name" },
	{ "/run/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json", "annotations",
	  NULL, "io.kubernetes.cri.container-name", "io.kubernetes.cri.sandbox-name",
	  "io.kubernetes.cri.sandbox-namespace" },
	{ "/run/containerd/io.containerd.runtime.v2.task/default/%s/config.json", "annotations",
	  NULL, "nerdctl/name" },
	{ "/run/containers/storage/overlay-containers/%s/userdata/config.json", "annotations", NULL,
	  "io.kubernetes.container.name", "io.kubernetes.pod.name", "io.kubernetes.pod.namespace" },
};

/* podman's and CRI-O's lists of all containers. Those run with --rm are in the volatile ones. */
static const char *const container_lists[] = {
	"/var/lib/containers/storage/overlay-containers/containers.json",
	"/var/lib/containers/storage/overlay-containers/volatile-containers.json",
	"/run/containers/storage/overlay-containers/volatile-containers.json",
	"/var/lib/containers/storage/vfs-containers/containers.json",
	"/var/lib/containers/storage/vfs-containers/volatile-containers.json",
	"/var/lib/containers/storage/btrfs-containers/containers.json",
};

static void set_container(struct owner_names *names, const char *name)
{
	if (name && !names->container[0])
		snprintf(names->container, sizeof(names->container), "%s", name + (*name == '/'));
}

static void set_pod(struct owner_names *names, const char *namespace, const char *name)
{
	if (namespace && name && !names->pod[0])
		snprintf(names->pod, sizeof(names->pod), "%.255s/%.255s", namespace, name);
}

static bool is_complete(const struct cgroup_ids *ids, const struct owner_names *names)
{
	return (!ids->container[0] || names->container[0]) && (!ids->pod[0] || names->pod[0]);
}

/* Finds the entry named A_B_C<suffix>, or A_B<suffix>, and splits @buf into those fields. */
static bool find_entry(int root_fd, const char *folder, const char *suffix, char buf[NAME_MAX + 1],
		       char *fields[3])
{
	int handle = safe_handle(root_fd, folder), fd;
	const struct dirent *entry;
	bool found = false;
	DIR *dir;

	if (handle < 0)
		return false;
	fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	close(handle);
	if (fd < 0)
		return false;
	dir = fdopendir(fd);
	if (!dir) {
		close(fd);
		return false;
	}
	while (!found && (entry = readdir(dir))) {
		int length = (int)strlen(entry->d_name) - (int)strlen(suffix);

		found = length > 0 && !strcmp(entry->d_name + length, suffix);
		if (found)
			snprintf(buf, NAME_MAX + 1, "%.*s", length, entry->d_name);
	}
	closedir(dir);
	for (int i = 0; found && i < 3; i++)
		fields[i] = strsep(&buf, "_");
	return found;
}

/* Kubernetes allows no underscore in a name, so the kubelet separates them with it. */
static void read_kubelet_logs(int root_fd, const struct cgroup_ids *ids, struct owner_names *names)
{
	char suffix[CONTAINER_ID_LENGTH + sizeof("-.log")], buf[NAME_MAX + 1], *fields[3];

	snprintf(suffix, sizeof(suffix), "-%s.log", ids->container);
	if (ids->container[0] && find_entry(root_fd, "/var/log/containers", suffix, buf, fields)) {
		set_pod(names, fields[1], fields[0]);
		set_container(names, fields[2]);
	}
	snprintf(suffix, sizeof(suffix), "_%s", ids->pod);
	if (ids->pod[0] && !names->pod[0] &&
	    find_entry(root_fd, "/var/log/pods", suffix, buf, fields))
		set_pod(names, fields[0], fields[1]);
}

static json_t *read_json(int root_fd, const char *path)
{
	int fd = safe_open(root_fd, path);
	json_t *json = NULL;
	char *text = NULL;
	struct stat st;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &st) && st.st_size <= MAX_JSON_BYTES)
		text = malloc(st.st_size + 1);
	if (text && read(fd, text, st.st_size) == st.st_size)
		json_parse(text, st.st_size, JSON_DECODE_INT_AS_REAL, &json, NULL);
	free(text);
	close(fd);
	return json;
}

static const char *text_at(const json_t *json, const char *key)
{
	return key ? json_string_value(json_object_get(json, key)) : NULL;
}

static void read_config(int root_fd, const struct config *config, const char *id,
			struct owner_names *names)
{
	const json_t *labels;
	char path[PATH_MAX];
	json_t *json;

	snprintf(path, sizeof(path), config->path_format, id);
	json = read_json(root_fd, path);
	labels = json_object_get(json, config->section);
	if (config->subsection)
		labels = json_object_get(labels, config->subsection);
	set_container(names, text_at(labels, config->container));
	set_container(names, text_at(json, config->plain_name));
	set_pod(names, text_at(labels, config->namespace), text_at(labels, config->pod));
	json_decref(json);
}

static void read_list(int root_fd, const char *path, const char *id, struct owner_names *names)
{
	json_t *list = read_json(root_fd, path);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		if (!strcmp(text_at(entry, "id") ?: "", id))
			set_container(names, json_string_value(json_array_get(
						     json_object_get(entry, "names"), 0)));
	}
	json_decref(list);
}

bool container_names_find(int root_fd, const struct cgroup_ids *ids, struct owner_names *names)
{
	bool has_id = ids->container[0];

	read_kubelet_logs(root_fd, ids, names);
	for (size_t i = 0; has_id && i < ARRAY_SIZE(configs) && !is_complete(ids, names); i++)
		read_config(root_fd, &configs[i], ids->container, names);
	for (size_t i = 0; has_id && i < ARRAY_SIZE(container_lists) && !names->container[0]; i++)
		read_list(root_fd, container_lists[i], ids->container, names);
	return is_complete(ids, names);
}

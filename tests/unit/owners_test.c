// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "track/owners.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "5f1c9f0e-6f0b-4d0c-9a55-0e4f3c2b1a00"
#define SLICE "kubepods-burstable-pod5f1c9f0e_6f0b_4d0c_9a55_0e4f3c2b1a00.slice"
#define SHORT_UID "5f1c9f0e-6f0"
#define TASK "5e0c7b1d92af4c6680d3f1a7b45e9c20"
#define IN_POD "/kubepods/burstable/pod" UID "/" ID

static const struct example {
	const char *path, *container, *pod;
	const char *file, *contents; /* what the node has */
} examples[] = {
	{ "/", NAME_NONE, NAME_NONE },
	{ "/system.slice/docker.service", NAME_NONE, NAME_NONE },
	{ "/docker/" ID, SHORT, NAME_NONE },
	{ "/docker/" ID "0", NAME_NONE, NAME_NONE },
	{ "/system.slice/docker-" ID ".scope/init.scope", SHORT, NAME_NONE },
	{ "/libpod_parent/libpod-" ID, SHORT, NAME_NONE },
	{ "/machine.slice/libpod-conmon-" ID ".scope", NAME_NONE, NAME_NONE },
	{ "/machine.slice/machine-my\\x2dbox.scope/payload", "my-box", NAME_NONE },
	{ "/lxc.payload.box/system.slice", "box", NAME_NONE },
	{ "/lxc/101/ns/system.slice", "101", NAME_NONE },
	{ "/lxc.payload/box", "box", NAME_NONE },
	{ "/lxc.monitor.box", NAME_NONE, NAME_NONE },
	{ "/system.slice/apptainer-4711.scope", "4711", NAME_NONE },
	{ "/ecs/" TASK "/" TASK "-2495160603", "5e0c7b1d92af-2495160603", NAME_NONE },
	{ "/ecs/" TASK "/" ID, SHORT, NAME_NONE },
	{ "/ecs/" TASK, NAME_NONE, NAME_NONE },
	{ "/jobs/" TASK "-1", NAME_NONE, NAME_NONE },
	{ "/garden/6f2a91c4-0b7e-4d1a-55c3-9e1f", "6f2a91c4-0b7e-4d1a-55c3-9e1f", NAME_NONE },
	{ "/garden/good", NAME_NONE, NAME_NONE },
	{ "/garden/good/6f2a91c4-0b7e-4d1a-55c3-9e1f/init", "6f2a91c4-0b7e-4d1a-55c3-9e1f",
	  NAME_NONE },
	{ "/machine/web.libvirt-lxc", "web", NAME_NONE },
	{ "/docker/buildkit/q3v8z0k1m5x7c2b9n4l6j8h0t", "q3v8z0k1m5x7c2b9n4l6j8h0t", NAME_NONE },
	{ "/hadoop-yarn/container_17_0001_01_000002", "container_17_0001_01_000002", NAME_NONE },
	{ "/hadoop-yarn/container_17_0001_01_000002/" ID, SHORT, NAME_NONE },
	{ "/kubepods/pod" UID "/kata_" ID, SHORT, SHORT_UID },
	{ "/mesos/" UID, UID, NAME_NONE },
	{ "/nomad.slice/share.slice/" UID ".web.scope", UID ".web", NAME_NONE },
	{ "/nomad.slice/share.slice", NAME_NONE, NAME_NONE },
	{ IN_POD, SHORT, SHORT_UID },
	{ "/kubepods/pod" UID "/crio-" ID, SHORT, SHORT_UID },
	{ "/kubepods.slice/" SLICE "/crio-conmon-" ID ".scope", NAME_NONE, SHORT_UID },
	{ "/kubepods.slice/" SLICE "/cri-containerd-" ID ".scope", SHORT, SHORT_UID },
	{ "/system.slice/containerd.service/" SLICE ":cri-containerd:" ID, SHORT, SHORT_UID },
	{ "/docker/" OUTER "/kubelet.slice/kubelet-" SLICE "/crio-" ID ".scope", SHORT, SHORT_UID },
	{ "/docker/" OUTER "/kubepods/pod" UID, NAME_NONE, SHORT_UID },
	{ IN_POD, SHORT, "shop/cart", "var/log/pods/shop_cart_" UID, "" },
	{ IN_POD, "web-1", "shop/cart", "var/log/containers/cart_shop_web-1-" ID ".log", "" },
	{ IN_POD, "web", "shop/cart",
	  "run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
	  "{\"limit\":18446744073709551615,\"annotations\":{"
	  "\"io.kubernetes.cri.container-name\":\"web\",\"io.kubernetes.cri.sandbox-name\":\"cart\","
	  "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}" },
	{ "/docker/" ID, "d\\x0ab", NAME_NONE, "var/lib/docker/containers/" ID "/config.v2.json",
	  "{\"Name\":\"/d\\nb\"}" },
	{ "/docker/" ID, SHORT, NAME_NONE, "var/lib/docker/containers/" ID "/config.v2.json",
	  "{\"Name\":\"/torn" },
	{ "/machine.slice/libpod-" ID ".scope", "db", NAME_NONE,
	  "var/lib/containers/storage/overlay-containers/containers.json",
	  "[{\"id\":\"" OUTER "\",\"names\":[\"no\"]},3,{\"id\":\"" ID "\",\"names\":[\"db\"]}]" },
};

static void write_file(int root_fd, const char *path, const char *contents)
{
	char folder[PATH_MAX];
	int fd;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdirat(root_fd, folder, 0700);
	}
	fd = openat(root_fd, path, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(write(fd, contents, strlen(contents)), strlen(contents));
	close(fd);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return walk->level ? remove(path) : 0;
}

static char root[] = "/tmp/memlens-owners-XXXXXX";
static int node_fd;

static const union value *fill(struct owners *owners, const char *unified, const char *v1)
{
	static struct sample sample;
	struct owner_names names = { 0 };
	bool waiting = false;
	const char *path;

	sample = (struct sample){ .cgroup = raw_of(unified), .cgroup_v1 = raw_of(v1) };
	path = owners_fill(owners, OWNER_KEYS, &sample, &waiting);
	if (path) {
		owners_named(owners, path, &names, owners_seek_names(path, node_fd, false, &names));
		waiting = false;
		assert_null(owners_fill(owners, OWNER_KEYS, &sample, &waiting));
	}
	assert_false(waiting);
	return sample.keys;
}

static void paths_and_files_give_names(void **state)
{
	struct owners *owners = *state;

	for (const struct example *e = examples; e < examples + ARRAY_SIZE(examples); e++) {
		if (e->file)
			write_file(node_fd, e->file, e->contents);
		assert_string_equal(fill(owners, e->path, NULL)[KEY_CONTAINER].text, e->container);
		assert_string_equal(fill(owners, "/", e->path)[KEY_POD].text, e->pod);
		owners_clear(owners);
		nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	}
}

static void the_telling_hierarchy_is_chosen(void **state)
{
	assert_string_equal(fill(*state, "/a", "/b")[KEY_CGROUP].text, "/a");
	assert_string_equal(fill(*state, "/", "/b")[KEY_CGROUP].text, "/b");
	assert_string_equal(fill(*state, "/a", "/docker/" ID)[KEY_CGROUP].text, "/docker/" ID);
	assert_string_equal(fill(*state, NULL, NULL)[KEY_CGROUP].text, NAME_UNKNOWN);
	owners_clear(*state);
}

static void late_names_are_found_and_idle_cgroups_released(void **state)
{
	struct owners *owners = *state;

	owners->live = true;
	assert_string_equal(fill(owners, IN_POD, NULL)[KEY_CONTAINER].text, SHORT);
	write_file(node_fd, "var/log/containers/cart_shop_web-" ID ".log", "");
	owners_settle(owners, NS_PER_SECOND);
	assert_string_equal(fill(owners, IN_POD, NULL)[KEY_CONTAINER].text, "web");
	owners_settle(owners, 60 * NS_PER_SECOND);
	assert_int_equal(owners->set.count, 0);
	owners_clear(owners);
}

static int set_up(void **state)
{
	static struct owners owners;

	*state = &owners;
	node_fd = mkdtemp(root) ? open(root, O_PATH) : -1;
	return node_fd < 0;
}

static int tear_down(void **state)
{
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) || rmdir(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_and_files_give_names),
		cmocka_unit_test(the_telling_hierarchy_is_chosen),
		cmocka_unit_test(late_names_are_found_and_idle_cgroups_released),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}

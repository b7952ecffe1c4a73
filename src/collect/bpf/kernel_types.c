// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base.h"

/* In the order of strcmp(). The build takes them from the BPF programs' own BTF. */
static const char *const wanted_names[] = {
#include "kernel_types.inc"
};

struct kernel_types {
	int fd;
	char path[32];
};

struct extract {
	const struct btf *whole;
	struct btf *part;
	__u32 *ids; /* in .part, by the id in .whole; 0 until the type is copied */
};

/* Since Linux 6.16 the file can be mapped, which saves libbpf one of two copies of 6 MB. */
static struct btf *read_whole(int fd)
{
	struct stat st;
	void *data =
		fstat(fd, &st) ? MAP_FAILED : mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct btf *btf;

	if (data == MAP_FAILED)
		return btf__parse_raw(KERNEL_BTF);
	btf = btf__new(data, st.st_size);
	munmap(data, st.st_size);
	return btf;
}

static int by_name(const void *name, const void *wanted)
{
	return strcmp(name, *(const char *const *)wanted);
}

static bool is_wanted(const struct btf *whole, const struct btf_type *type)
{
	return (btf_is_composite(type) || btf_is_enum(type) || btf_is_typedef(type)) &&
	       type->name_off &&
	       bsearch(btf__name_by_offset(whole, type->name_off) ?: "", wanted_names,
		       ARRAY_SIZE(wanted_names), sizeof(*wanted_names), by_name);
}

/* Returns the id of the copy, which still refers to other types by their old ids; or -errno. */
static int copy_type(struct extract *extract, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(extract->whole, id);
	int copy;

	if (!type)
		return -ESRCH;
	if (!id || extract->ids[id])
		return (int)extract->ids[id];
	/* To libbpf all pointers are alike, and following them would reach most of the kernel. */
	copy = btf_is_ptr(type) ? btf__add_ptr(extract->part, 0) :
				  btf__add_type(extract->part, extract->whole, type);
	extract->ids[id] = MAX(copy, 0);
	return copy;
}

/* Where a type names the @nth type that it is made of. NULL after the last. */
static __u32 *reference(const struct btf *btf, __u32 id, unsigned int nth)
{
	struct btf_type *type = (struct btf_type *)btf__type_by_id(btf, id);

	if (btf_is_composite(type))
		return nth < btf_vlen(type) ? &btf_members(type)[nth].type : NULL;
	if (btf_is_array(type))
		return !nth	? &btf_array(type)->type :
		       nth == 1 ? &btf_array(type)->index_type :
				  NULL;
	return !nth && (btf_is_typedef(type) || btf_is_mod(type)) ? &type->type : NULL;
}

static int copy_wanted(struct extract *extract)
{
	int ret = 0;

	for (__u32 id = 1, count = btf__type_cnt(extract->whole); ret >= 0 && id < count; id++)
		if (is_wanted(extract->whole, btf__type_by_id(extract->whole, id)))
			ret = copy_type(extract, id);
	/* Each copy adds to the end, and may move the types before it. */
	for (__u32 id = 1; ret >= 0 && id < btf__type_cnt(extract->part); id++) {
		for (unsigned int nth = 0; ret >= 0 && reference(extract->part, id, nth); nth++) {
			ret = copy_type(extract, *reference(extract->part, id, nth));
			*reference(extract->part, id, nth) = ret;
		}
	}
	return MIN(ret, 0);
}

static int write_part(const struct btf *whole, int fd)
{
	struct extract extract = { whole, btf__new_empty(),
				   calloc(btf__type_cnt(whole), sizeof(__u32)) };
	int ret = extract.part && extract.ids ? copy_wanted(&extract) : -ENOMEM;
	__u32 size = 0;
	const void *data = ret ? NULL : btf__raw_data(extract.part, &size);

	if (!ret && (!data || write(fd, data, size) != size))
		ret = -ENOMEM;
	btf__free(extract.part);
	free(extract.ids);
	return ret;
}

static int fill(struct kernel_types *types)
{
	int fd = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC), ret;
	struct btf *whole;

	if (fd < 0)
		return -errno;
	whole = read_whole(fd);
	ret = whole ? write_part(whole, types->fd) : errno == ENOMEM ? -ENOMEM : -ESRCH;
	btf__free(whole);
	close(fd);
	malloc_trim(0);
	return ret;
}

int kernel_types_new(struct kernel_types **out)
{
	struct kernel_types *types = malloc(sizeof(*types));
	int ret;

	if (!types)
		return -ENOMEM;
	types->fd = memfd_create("memlens-btf", MFD_CLOEXEC);
	ret = types->fd < 0 ? -errno : fill(types);
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	if (ret)
		kernel_types_free(types);
	else
		*out = types;
	return ret;
}

void kernel_types_free(struct kernel_types *types)
{
	if (types && types->fd >= 0)
		close(types->fd);
	free(types);
}

const char *kernel_types_path(const struct kernel_types *types)
{
	return types ? types->path : NULL;
}

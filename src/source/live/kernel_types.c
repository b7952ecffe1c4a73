// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "source/live/kernel_types.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/hashset.h"

struct excerpt {
	struct btf *kernel, *btf;
	struct hashset copied; /* our number for each of the kernel's */
};

/* libbpf has no setter for a type that it has copied. */
static struct btf_type *editable(const struct excerpt *excerpt, int id)
{
	return (struct btf_type *)btf__type_by_id(excerpt->btf, id);
}

/* Copies a type with all that it holds, but not what it points to. Returns its number or -errno. */
static int copy_type(struct excerpt *excerpt, __u32 kernel_id)
{
	const struct btf_type *type = btf__type_by_id(excerpt->kernel, kernel_id);
	int id = (int)(intptr_t)hashset_find(&excerpt->copied, hash_number(kernel_id), NULL, NULL);
	int inner = 0;

	if (id || !kernel_id)
		return id;
	id = btf__add_type(excerpt->btf, excerpt->kernel, type);
	if (id < 0 || hashset_add(&excerpt->copied, hash_number(kernel_id), (void *)(intptr_t)id))
		return -ENOMEM;
	if (btf_is_ptr(type)) {
		editable(excerpt, id)->type = 0;
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		inner = copy_type(excerpt, type->type);
		editable(excerpt, id)->type = inner;
	} else if (btf_is_array(type)) {
		inner = copy_type(excerpt, btf_array(type)->type);
		btf_array(editable(excerpt, id))->type = inner;
		btf_array(editable(excerpt, id))->index_type = 0;
	}
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type) && inner >= 0; i++) {
		inner = copy_type(excerpt, btf_members(type)[i].type);
		btf_members(editable(excerpt, id))[i].type = inner;
	}
	return inner < 0 ? inner : id;
}

/* 0 unless the type is a struct with a name. Equal hashes at worst copy a type too many. */
static uint64_t hash_struct(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *name;

	if (!btf_is_struct(type) || !type->name_off)
		return 0;
	name = btf__name_by_offset(btf, type->name_off);
	return hash_bytes(name, strlen(name), 0) | 1;
}

static int copy_wanted(struct excerpt *excerpt, const struct btf *wanted)
{
	__u32 count = btf__type_cnt(excerpt->kernel);
	struct hashset names = { 0 };
	uint64_t hash;
	int ret = 0;

	for (__u32 id = 1; !ret && id < btf__type_cnt(wanted); id++)
		if ((hash = hash_struct(wanted, id)))
			ret = hashset_add(&names, hash, excerpt);
	for (__u32 id = 1; ret >= 0 && id < count; id++)
		if ((hash = hash_struct(excerpt->kernel, id)) &&
		    hashset_find(&names, hash, NULL, NULL))
			ret = copy_type(excerpt, id);
	hashset_clear(&names, NULL);
	return MIN(ret, 0);
}

int kernel_types_write(const struct btf *wanted, int fd)
{
	struct excerpt excerpt = { btf__load_vmlinux_btf() };
	const void *bytes;
	__u32 size;
	int ret;

	if (!excerpt.kernel)
		return -errno;
	excerpt.btf = btf__new_empty();
	ret = excerpt.btf ? copy_wanted(&excerpt, wanted) : -ENOMEM;
	if (!ret) {
		bytes = btf__raw_data(excerpt.btf, &size);
		ret = bytes && write(fd, bytes, size) == size ? 0 : -ENOMEM;
	}
	hashset_clear(&excerpt.copied, NULL);
	btf__free(excerpt.btf);
	btf__free(excerpt.kernel);
	return ret;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/kernel_types.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/array.h"
#include "util/hashset.h"

#define MAX_NESTING 64

struct section {
	char *bytes;
	size_t size, capacity;
};

struct excerpt {
	struct section types, strings; /* the kernel's */
	uint32_t *offsets;	       /* of its types, by number */
	size_t count;
	struct section own_types, own_strings;
	struct hashset copied; /* our number for each of the kernel's */
};

/* Of the whole record; 0 for a kind that is newer than we are. */
static size_t size_of(const struct btf_type *type)
{
	static const struct {
		uint8_t once, each;
	} tails[NR_BTF_KINDS] = {
		[BTF_KIND_INT] = { sizeof(__u32) },
		[BTF_KIND_ARRAY] = { sizeof(struct btf_array) },
		[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR] = { sizeof(struct btf_var) },
		[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag) },
		[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
	};
	unsigned int kind = btf_kind(type);

	if (kind >= NR_BTF_KINDS)
		return 0;
	return sizeof(*type) + tails[kind].once + (size_t)tails[kind].each * btf_vlen(type);
}

static struct btf_type *type_at(const struct section *types, size_t offset)
{
	return (struct btf_type *)(types->bytes + offset);
}

static const char *name_at(const struct excerpt *excerpt, uint32_t offset)
{
	return offset < excerpt->strings.size ? excerpt->strings.bytes + offset : "";
}

static int index_types(struct excerpt *excerpt, char *bytes, size_t size)
{
	const struct btf_header *header = (void *)bytes;
	size_t at, step;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    (header->hdr_len | header->type_off) % sizeof(__u32) || !header->str_len ||
	    (size_t)header->hdr_len + header->type_off + header->type_len > size ||
	    (size_t)header->hdr_len + header->str_off + header->str_len > size)
		return -ESRCH;
	bytes += header->hdr_len;
	excerpt->types = (struct section){ bytes + header->type_off, header->type_len };
	excerpt->strings = (struct section){ bytes + header->str_off, header->str_len };
	excerpt->offsets =
		calloc(excerpt->types.size / sizeof(struct btf_type) + 1, sizeof(uint32_t));
	if (!excerpt->offsets)
		return -ENOMEM;
	excerpt->count = 1; /* void */
	for (at = 0; at + sizeof(struct btf_type) <= excerpt->types.size; at += step) {
		step = size_of(type_at(&excerpt->types, at));
		if (!step)
			break;
		excerpt->offsets[excerpt->count++] = at;
	}
	return at == excerpt->types.size && !*name_at(excerpt, header->str_len - 1) ? 0 : -ESRCH;
}

/* Returns where the bytes went, or -ENOMEM. */
static int append(struct section *section, const void *bytes, size_t size)
{
	if (array_reserve(&section->bytes, &section->capacity, section->size + size, 1))
		return -ENOMEM;
	memcpy(section->bytes + section->size, bytes, size);
	section->size += size;
	return (int)(section->size - size);
}

static int copy_name(struct excerpt *excerpt, uint32_t offset)
{
	const char *name = name_at(excerpt, offset);

	return *name ? append(&excerpt->own_strings, name, strlen(name) + 1) : 0;
}

static int copy_type(struct excerpt *excerpt, uint32_t number, int depth);

/* Turns the names and numbers in a copy of a record into ours. Pointers lose their targets, and
 * enums their values. */
static int translate(struct excerpt *excerpt, struct btf_type *type, int depth)
{
	int ret = copy_name(excerpt, type->name_off);

	type->name_off = ret;
	if (ret < 0)
		return ret;
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		type->type = ret = copy_type(excerpt, type->type, depth);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = ret = copy_type(excerpt, btf_array(type)->type, depth);
		btf_array(type)->index_type = 0;
	} else if (btf_is_any_enum(type)) {
		type->info -= btf_vlen(type);
	}
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type) && ret >= 0; i++) {
		struct btf_member *member = &btf_members(type)[i];

		member->name_off = ret = copy_name(excerpt, member->name_off);
		if (ret >= 0)
			member->type = ret = copy_type(excerpt, member->type, depth);
	}
	return ret;
}

/* Copies a type behind all that it holds. Returns its number in the excerpt, or -errno. */
static int copy_type(struct excerpt *excerpt, uint32_t number, int depth)
{
	intptr_t own = (intptr_t)hashset_find(&excerpt->copied, hash_number(number), NULL, NULL);
	struct btf_type *type;
	int ret;

	if (own || !number)
		return (int)own;
	if (number >= excerpt->count || depth > MAX_NESTING)
		return -ESRCH;
	/* In place: each is copied once. */
	type = type_at(&excerpt->types, excerpt->offsets[number]);
	ret = translate(excerpt, type, depth + 1);
	if (ret >= 0)
		ret = append(&excerpt->own_types, type, size_of(type));
	if (ret < 0)
		return ret;
	own = (intptr_t)excerpt->copied.count + 1;
	return hashset_add(&excerpt->copied, hash_number(number), (void *)own) ?: (int)own;
}

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strlen(name), 0);
}

static int copy_wanted(struct excerpt *excerpt, const struct btf *wanted)
{
	struct hashset names = { 0 };
	int ret = append(&excerpt->own_strings, "", 1);

	for (__u32 number = 1; !ret && number < btf__type_cnt(wanted); number++) {
		const struct btf_type *type = btf__type_by_id(wanted, number);

		if (btf_is_struct(type) && type->name_off)
			ret = hashset_add(&names,
					  hash_name(btf__name_by_offset(wanted, type->name_off)),
					  excerpt);
	}
	/* Equal hashes at worst copy a type too many. */
	for (uint32_t number = 1; ret >= 0 && number < excerpt->count; number++) {
		const struct btf_type *type = type_at(&excerpt->types, excerpt->offsets[number]);

		if (btf_is_struct(type) &&
		    hashset_find(&names, hash_name(name_at(excerpt, type->name_off)), NULL, NULL))
			ret = copy_type(excerpt, number, 0);
	}
	hashset_clear(&names, NULL);
	return MIN(ret, 0);
}

static int write_excerpt(const struct excerpt *excerpt, int fd)
{
	const struct section *types = &excerpt->own_types, *strings = &excerpt->own_strings;
	struct btf_header header = { BTF_MAGIC,
				     BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = types->size,
				     .str_off = types->size,
				     .str_len = strings->size };
	const struct iovec parts[] = { { &header, sizeof(header) },
				       { types->bytes, types->size },
				       { strings->bytes, strings->size } };
	ssize_t size = (ssize_t)(sizeof(header) + types->size + strings->size);

	return writev(fd, parts, ARRAY_SIZE(parts)) == size ? 0 : -ENOMEM;
}

static int read_whole(const char *path, struct section *file)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat st = { 0 };
	ssize_t got;

	if (fd < 0)
		return -errno;
	fstat(fd, &st);
	file->capacity = st.st_size + 1;
	/* Populated at once, which halves the cost of the pages. */
	file->bytes = mmap(NULL, file->capacity, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	while (file->bytes != MAP_FAILED &&
	       (got = read(fd, file->bytes + file->size, file->capacity - file->size)) > 0)
		file->size += got;
	close(fd);
	return file->bytes == MAP_FAILED ? -ENOMEM : 0;
}

int kernel_types_write(const char *path, const struct btf *wanted, int fd)
{
	struct excerpt excerpt = { 0 };
	struct section file = { 0 };
	int ret = read_whole(path, &file);

	if (ret)
		return ret;
	ret = index_types(&excerpt, file.bytes, file.size) ?:
		      copy_wanted(&excerpt, wanted)	   ?:
							     write_excerpt(&excerpt, fd);
	munmap(file.bytes, file.capacity);
	hashset_clear(&excerpt.copied, NULL);
	free(excerpt.offsets);
	free(excerpt.own_types.bytes);
	free(excerpt.own_strings.bytes);
	return ret;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/loader/elf.h"

#include <elf.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "track/finder.h"
#include "track/safe_open.h"
#include "util/clock.h"

#define DEBUG_BY_BUILD_ID "/usr/lib/debug/.build-id/"
#define SCAN_BYTES (512ULL << 20)
#define SCAN_SPAN_NS (60 * NS_PER_SECOND)
#define FREE_SCAN_BYTES (4 << 20)

struct elf {
	struct binary *binary;
	struct object *object;
	struct root *root; /* where its debug and source files are */
	struct elf_loader *loader;
	char path[];
};

struct binary *elf_binary(const struct object *object)
{
	return ((const struct elf *)object->table)->binary;
}

static int elf_symbol(void *table, uint64_t address, struct symbol *symbol)
{
	return binary_symbol(((struct elf *)table)->binary, address, symbol);
}

static int elf_function(void *table, uint64_t address, uint64_t *start, uint64_t *end)
{
	return binary_function(((struct elf *)table)->binary, address, start, end);
}

static ssize_t elf_read(void *table, uint64_t address, void *buf, size_t size)
{
	return binary_read(((struct elf *)table)->binary, address, buf, size);
}

static int elf_srcline(void *table, uint64_t address, const char **file, unsigned int *line)
{
	return binary_srcline(((struct elf *)table)->binary, address, file, line);
}

static int elf_open_source(void *table, const char *path)
{
	return safe_open(((struct elf *)table)->root->fd, path);
}

static size_t elf_memory(const void *table)
{
	return binary_memory(((const struct elf *)table)->binary);
}

static void elf_free(void *table)
{
	struct elf *elf = table;

	binary_free(elf->binary);
	root_put(elf->root);
	free(elf);
}

static const struct table_ops elf_ops = {
	.symbol = elf_symbol,
	.function = elf_function,
	.read = elf_read,
	.srcline = elf_srcline,
	.open_source = elf_open_source,
	.memory = elf_memory,
	.free = elf_free,
};

static struct build_id id_of(const struct binary *binary)
{
	const uint8_t *bytes = NULL;
	size_t size = binary_build_id(binary, &bytes);

	return build_id_of(bytes, size);
}

/* Only a lookup by build id may leave the process's root: the process cannot choose that path. */
static int open_debug_file(void *ctx, const char *path)
{
	const struct elf *elf = ctx;
	int fd = safe_open(elf->root->fd, path);
	struct build_id id;

	if (fd >= 0 || strncmp(path, DEBUG_BY_BUILD_ID, strlen(DEBUG_BY_BUILD_ID)) ||
	    strstr(path, ".."))
		return fd;
	fd = safe_open_trusted("%s", path);
	if (fd >= 0 || elf->loader->tracker->live || !elf->binary)
		return fd;
	id = id_of(elf->binary);
	return build_id_open_cached(&id, "debug");
}

static bool reserve(void *ctx, size_t bytes)
{
	struct elf *elf = ctx;

	return !elf->object || object_reserve(elf->object, bytes);
}

/* A sparse file costs its owner nothing, so a limit for each file would not bound our time. */
static bool may_scan(void *ctx, uint64_t bytes)
{
	struct elf_loader *loader = ((struct elf *)ctx)->loader;

	if (!loader->tracker->live || bytes <= FREE_SCAN_BYTES)
		return true;
	if (now_ns() >= loader->scans_until) {
		loader->scans_until = now_ns() + SCAN_SPAN_NS;
		loader->scanned = 0;
	}
	if (bytes > SCAN_BYTES - loader->scanned)
		return false;
	loader->scanned += bytes;
	return true;
}

/*
 * Containers of one image see one file on a device each. A build id could be forged to rename
 * another container's code, but the inode and its change time cannot.
 */
static uint64_t content_of(const struct stat *st, const struct build_id *id)
{
	uint64_t facts[] = { st->st_ino,
			     st->st_size,
			     st->st_mtim.tv_sec,
			     st->st_mtim.tv_nsec,
			     st->st_ctim.tv_sec,
			     st->st_ctim.tv_nsec,
			     id->size ? 0 : st->st_dev };

	return hash_bytes(facts, sizeof(facts), hash_bytes(id->bytes, id->size, 0)) | 1;
}

static int attach(struct elf_loader *loader, struct file *file, struct elf *elf, uint64_t content)
{
	struct object *object = objects_get(loader->objects, content, file->name);

	if (!object) {
		elf_free(elf);
		return -ENOMEM;
	}
	object_put(file->object);
	file->object = elf->object = object;
	if (object->table)
		elf_free(elf);
	else
		object_load(object, &elf_ops, elf, binary_machine(elf->binary));
	return 0;
}

/* Takes over @fd, which may be an error. -ESTALE unless it is of the build that is @wanted. */
static int load(struct elf_loader *loader, struct file *file, struct root *root, int fd,
		const struct build_id *wanted)
{
	struct binary_origin origin = { .open = open_debug_file,
					.reserve = reserve,
					.may_scan = may_scan };
	size_t path_size = strlen(file->path) + 1;
	struct build_id id;
	struct elf *elf;
	struct stat st;
	int err;

	if (fd < 0)
		return fd;
	elf = calloc(1, sizeof(*elf) + path_size);
	if (!elf || fstat(fd, &st)) {
		free(elf);
		close(fd);
		return -ENOMEM;
	}
	elf->root = root_get(root ?: loader->tracker->own_root);
	elf->loader = loader;
	origin.path = memcpy(elf->path, file->path, path_size);
	origin.ctx = elf;
	err = binary_new(fd, &origin, &elf->binary);
	if (err) {
		elf_free(elf);
		return err;
	}
	id = id_of(elf->binary);
	if (wanted && wanted->size && !build_id_equal(wanted, &id)) {
		elf_free(elf);
		return -ESTALE;
	}
	/* An object that was evicted keeps its number, by which annotate knows it. */
	return attach(loader, file, elf,
		      file->object ? file->object->content : content_of(&st, &id));
}

/* Every 64-bit process has the vDSO that we have. Its section headers come last. */
static int open_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	ssize_t size;
	int fd;

	if (!header)
		return -ENOENT;
	size = header->e_shoff + header->e_shnum * header->e_shentsize;
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (write(fd, header, size) == size)
		return fd;
	close(fd);
	return -EIO;
}

static int load_live(struct elf_loader *loader, const struct process *process,
		     const struct mapping *mapping)
{
	struct file *file = mapping->file;

	if (file->kind == FILE_VDSO)
		return file->id.scope ? -ENOEXEC : load(loader, file, NULL, open_own_vdso(), NULL);
	return load(loader, file, process->root, finder_open(loader->tracker, process, mapping),
		    NULL);
}

/* A linker unlinks its old output, and the new one tends to get the same inode number. */
static bool is_reused(int fd, const struct file *file)
{
	unsigned long generation = 0;

	return file->id.generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	       (uint32_t)generation != (uint32_t)file->id.generation;
}

/* Without one build id to go by, the inode may still show that the file has been replaced. */
static int open_by_path(const struct elf_loader *loader, const struct file *file,
			const struct build_id *id)
{
	int fd = safe_open(loader->tracker->own_root->fd, file->path);
	struct stat st;
	bool same_device;

	if (fd < 0 || (id->size && !id->ambiguous))
		return fd;
	same_device = !fstat(fd, &st) && st.st_dev == file->id.device;
	if (same_device && st.st_ino == file->id.inode && !is_reused(fd, file))
		return fd;
	if (!id->ambiguous && (!same_device || loader->has_symfs))
		return fd;
	close(fd);
	return -ESTALE;
}

static int load_recorded(struct elf_loader *loader, struct file *file)
{
	struct build_id id = build_id_of(file->id.build_id, file->id.build_id_size);
	bool vdso = file->kind == FILE_VDSO;
	int err;

	if (!id.size)
		id = build_ids_find(&loader->build_ids, file->path);
	if (vdso && (file->id.scope || (!id.size && !kernel_is_this_boot(loader->kernel))))
		return -ENOENT;
	err = load(loader, file, NULL, vdso ? open_own_vdso() : open_by_path(loader, file, &id),
		   id.ambiguous ? NULL : &id);
	if (err && !load(loader, file, NULL, build_id_open_cached(&id, vdso ? "vdso" : "elf"), &id))
		err = 0;
	file->refused = err == -ESTALE;
	return err;
}

struct object *elf_object(struct elf_loader *loader, const struct process *process,
			  const struct mapping *mapping)
{
	struct file *file = mapping->file;
	uint64_t round;
	int err;

	if (file->object && file->object->table) {
		object_touch(file->object);
		return file->object;
	}
	round = objects_round(loader->objects);
	if (file->failed_round >= round || (file->kind != FILE_REGULAR && file->kind != FILE_VDSO))
		return NULL;
	err = loader->tracker->live ? load_live(loader, process, mapping) :
				      load_recorded(loader, file);
	if (!err)
		return file->object;
	/* A live file may yet be found through another process; nothing else will change. */
	file->failed_round = loader->tracker->live && err != -ENOEXEC ? round : UINT64_MAX;
	return NULL;
}

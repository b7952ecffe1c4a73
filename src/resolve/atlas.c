// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/atlas.h"

#include <string.h>
#include <sys/resource.h>

#define DEFAULT_MEMORY (64ULL << 20)
/* Roots, held files and objects (up to three descriptors each) get this much of the limit each. */
#define DESCRIPTOR_SHARE 8
#define MIN_DESCRIPTORS 4
#define MAX_DESCRIPTORS 1024
/* A report or an annotation may come back to a file long after its last process has gone. */
#define KEPT_FILES 8192

static size_t descriptor_share(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(MAX(limit.rlim_cur / DESCRIPTOR_SHARE, MIN_DESCRIPTORS), MAX_DESCRIPTORS);
}

int atlas_init(struct atlas *atlas, const struct resolver_options *options, struct error *err)
{
	const char *root = !options->live && options->symfs ? options->symfs : "/";
	uint64_t max_memory = options->max_memory ?: DEFAULT_MEMORY;
	struct tracker *tracker = &atlas->tracker;
	size_t share = descriptor_share();

	tracker->live = options->live;
	tracker->with_data = key_needs(options->keys) & NEED_ADDRESS;
	tracker->roots.limit = tracker->files.max_handles = share;
	if (!options->live || options->keys & KEY_BIT(KEY_OBJECT))
		tracker->files.keep_sampled = KEPT_FILES;
	tracker->own_root = roots_open(&tracker->roots, root);
	if (!tracker->own_root) {
		int code = errno;

		return fail(err, -code, "cannot look for symbols under %s: %s%s", root,
			    strerror(code), options->symfs ? "; give --symfs a folder" : "");
	}
	if (objects_new(max_memory, share, &atlas->objects) ||
	    kernel_new(options, atlas->objects, &tracker->files, &atlas->elf.build_ids,
		       &atlas->kernel))
		return fail_memory(err);
	atlas->elf = (struct elf_loader){ tracker, atlas->objects, atlas->kernel,
					  .has_symfs = options->symfs };
	atlas->jit = (struct jit_loader){ tracker, atlas->objects, max_memory / 4 };
	if (options->live)
		tracker_seed(tracker);
	return 0;
}

void atlas_release(struct atlas *atlas)
{
	kernel_free(atlas->kernel);
	tracker_clear(&atlas->tracker);
	build_ids_clear(&atlas->elf.build_ids);
	objects_free(atlas->objects);
}

/* .NET and others compile into a memfd, so as to map it once to write and once to run. */
static bool may_be_compiled(const struct file *file)
{
	return file->kind == FILE_ANON || file->kind == FILE_SHM ||
	       !strncmp(file->path, "/memfd:", strlen("/memfd:"));
}

static void notice_code(struct atlas *atlas, const struct sideband *record)
{
	struct process *process = processes_latest(&atlas->tracker.processes, record->pid);
	const struct mapping *mapping =
		process ? mappings_find(process->mappings, record->mapping.start, record->time) :
			  NULL;
	const struct file *file = mapping ? mapping->file : NULL;

	if (!file)
		return;
	if (file->kind == FILE_ANON)
		jit_notice(&atlas->jit, process);
	/* A file that is held can still be rewritten, and a new one is the likeliest to be. */
	atlas->has_news |= may_be_compiled(file) || file->mapped == record->time ||
			   (file->kind == FILE_REGULAR && file->handle < 0 && !file->object);
}

void atlas_sideband(struct atlas *atlas, const struct sideband *record)
{
	bool mmap = record->kind == SIDEBAND_MMAP;

	if (record->kind == SIDEBAND_BUILD_ID) {
		build_ids_add(&atlas->elf.build_ids, record);
	} else if (record->kind == SIDEBAND_KSYMBOL || record->kind == SIDEBAND_KSYMBOL_GONE ||
		   (mmap && record->pid == -1)) {
		kernel_sideband(atlas->kernel, record);
		atlas->has_news = true;
	} else {
		tracker_sideband(&atlas->tracker, record);
		if (mmap && record->mapping.executable && atlas->tracker.live)
			notice_code(atlas, record);
	}
}

void atlas_settle(struct atlas *atlas, uint64_t time)
{
	kernel_settle(atlas->kernel, time);
	tracker_settle(&atlas->tracker, time);
	objects_settle(atlas->objects);
	/* A runtime that is idle now may wake and reuse an address, and no record will tell. */
	atlas->has_news |= atlas->jit.loaded > 0;
}

void atlas_locate(struct atlas *atlas, const struct sample *sample, uint64_t ip, bool kernel,
		  struct location *location)
{
	const struct mapping *mapping = NULL;
	struct process *process;
	struct object *object;
	uint64_t address;

	*location = (struct location){ .address = ip };
	if (sample->flags & SAMPLE_GUEST)
		return;
	if (kernel) {
		kernel_locate(atlas->kernel, ip, sample->time, location);
		return;
	}
	process = tracker_process(&atlas->tracker, sample->pid, sample->time);
	if (process)
		mapping = tracker_mapping(&atlas->tracker, process, ip, sample->time);
	if (!mapping)
		return;
	location->dso = mapping->file->name;
	if (mapping->file->kind != FILE_ANON)
		location->address = ip - mapping->start + mapping->offset;
	object = elf_object(&atlas->elf, process, mapping);
	location->refused = mapping->file->refused;
	/* JIT code moves, a file may yet be found, and memory is shared out anew at each drain. */
	atlas->has_news |= !object || object->denied;
	if (object) {
		if (binary_address(elf_binary(object), location->address, true, &address))
			return;
		location->object = object;
		location->address = address;
	} else if (may_be_compiled(mapping->file)) {
		object = jit_object(&atlas->jit, process);
		if (object)
			*location = (struct location){ object->name, object, ip };
	}
}

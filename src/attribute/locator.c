// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/locator.h"

#include <elf.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "attribute/loader.h"
#include "attribute/scans.h"
#include "track/procfs.h"

/* Roots and held files each get this much of the limit on descriptors. */
#define DESCRIPTOR_SHARE 8
#define MIN_DESCRIPTORS 4
#define MAX_DESCRIPTORS 1024
/* Between two drains, maps from /proc may take up to four such parts of the memory. */
#define SCAN_SHARE 16
#define MIN_SCAN_ADDITIONS 8192
/* A report or an annotation may come back to a file long after its last process has gone. */
#define KEPT_FILES 8192
/* With a file system that does not answer. Nothing else waits while a recording is read. */
#define LIVE_PATIENCE_NS NS_PER_SECOND
#define RECORDING_PATIENCE_NS (20 * NS_PER_SECOND)

static size_t descriptor_share(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(MAX(limit.rlim_cur / DESCRIPTOR_SHARE, MIN_DESCRIPTORS), MAX_DESCRIPTORS);
}

int locator_init(struct locator *locator, const struct resolver_options *options, struct error *err)
{
	const char *root = !options->live && options->symfs ? options->symfs : "/";
	uint64_t patience = options->live ? LIVE_PATIENCE_NS : RECORDING_PATIENCE_NS;
	struct tracker *tracker = &locator->tracker;
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	const struct jobs_options jobs = { options->live,  options->max_memory, patience, epoll_fd,
					   loader_prepare, loader_finish,	locator };

	locator->options = options;
	locator->epoll_fd = epoll_fd;
	locator->round = 1;
	locator->symbolizer = (struct symbolizer){ &locator->objects, epoll_fd, -1, patience,
						   options->max_memory };
	tracker->live = locator->owners.live = options->live;
	tracker->with_data = key_needs(options->keys) & NEED_ADDRESS;
	tracker->max_scan_additions =
		MAX(options->max_memory / SCAN_SHARE / MAPPING_BYTES, MIN_SCAN_ADDITIONS);
	tracker->roots.limit = tracker->files.max_handles = descriptor_share();
	if (!options->live || options->keys & KEY_BIT(KEY_OBJECT))
		tracker->files.keep_sampled = KEPT_FILES;
	tracker->own_root = epoll_fd < 0 ? NULL : roots_open(&tracker->roots, root);
	if (!tracker->own_root) {
		int code = errno;

		return fail(err, -code, "cannot look for symbols under %s: %s%s", root,
			    strerror(code), options->symfs ? "; give --symfs a folder" : "");
	}
	if (jobs_new(&jobs, &locator->jobs) ||
	    kernel_new(options, &locator->objects, &tracker->files, &locator->build_ids,
		       &locator->kernel))
		return fail_memory(err);
	tracker->has_procfs = options->live && procfs_is_ours();
	tracker->latest = options->live ? now_ns() : 0;
	return 0;
}

void locator_release(struct locator *locator)
{
	/* Jobs that fail now must start no others. */
	locator->tracker.has_procfs = false;
	jobs_free(locator->jobs);
	close_fds(&locator->symbolizer.channel, 1);
	close_fds(&locator->epoll_fd, 1);
	kernel_free(locator->kernel);
	owners_clear(&locator->owners);
	tracker_clear(&locator->tracker);
	build_ids_clear(&locator->build_ids);
	objects_clear(&locator->objects);
	buffer_release(&locator->unnamed);
}

/* .NET and others compile into a memfd, so as to map it once to write and once to run. */
static bool may_be_compiled(const struct file *file)
{
	return file->kind == FILE_ANON || file->kind == FILE_SHM ||
	       !strncmp(file->path, "/memfd:", strlen("/memfd:")) || file->error == -ENOEXEC;
}

static void notice_code(struct locator *locator, struct process *process,
			const struct sideband *record)
{
	const struct mapping *mapping =
		mappings_find(process->mappings, record->mapping.start, record->time);
	const struct file *file = mapping ? mapping->file : NULL;

	if (!file)
		return;
	if (file->kind == FILE_ANON)
		loader_perf_map(locator, process, JIT_OWN_MAP, false);
	loader_hold(locator, process, mapping);
	/* A file that is held can still be rewritten, and a new one is the likeliest to be. */
	locator->has_news |= may_be_compiled(file) || file->version.mapped == record->time ||
			     (file->kind == FILE_REGULAR && file->handle < 0 && !file->object);
}

void locator_sideband(struct locator *locator, const struct sideband *record)
{
	bool mmap = record->kind == SIDEBAND_MMAP;
	struct process *process;

	/* A thread will read kallsyms, and a fork beside it could inherit a lock that it holds. */
	if (record->kind == SIDEBAND_THIS_BOOT && locator->options->keys & READ_AHEAD_KEYS)
		jobs_start(locator->jobs);
	if (record->kind == SIDEBAND_BUILD_ID) {
		build_ids_add(&locator->build_ids, record);
	} else if (record->kind == SIDEBAND_KSYMBOL || record->kind == SIDEBAND_KSYMBOL_GONE ||
		   record->kind == SIDEBAND_THIS_BOOT || (mmap && record->pid == -1)) {
		kernel_sideband(locator->kernel, record);
		locator->has_news = true;
	} else if ((process = tracker_sideband(&locator->tracker, record)) &&
		   locator->tracker.live) {
		scans_start(locator, process);
		if (mmap && record->mapping.executable)
			notice_code(locator, process, record);
	}
}

/* An object lasts as long as a file, or the process of its perf map. */
static void mark_objects(struct locator *locator)
{
	struct objects *objects = &locator->objects;
	const struct file *file;
	struct object *object;
	size_t cursor = 0;

	while ((file = hashset_next(&locator->tracker.files.set, &cursor)))
		if ((object = objects_find(objects, file->object)))
			object->kept = true;
	for (cursor = 0; (object = hashset_next(&objects->by_number, &cursor));) {
		object->kept |= object->pid && processes_started_at(&locator->tracker.processes,
								    object->pid, object->since);
		/* A runtime that is idle now may wake and reuse an address, and no record will
		 * tell. */
		locator->has_news |= object->kept && object->has_map;
	}
}

void locator_settle(struct locator *locator, uint64_t time, unsigned int seconds)
{
	kernel_settle(locator->kernel, time);
	tracker_settle(&locator->tracker, time);
	owners_settle(&locator->owners, time);
	mark_objects(locator);
	objects_sweep(&locator->objects, seconds, symbolizer_unload, &locator->symbolizer);
}

void locator_work(struct locator *locator)
{
	/* One that was not at work is replaced by the next job, or it could die at once for ever.
	 */
	bool at_work = locator->symbolizer.batches;
	unsigned int false_starts = locator->symbolizer.false_starts;
	int ret = symbolizer_receive(&locator->symbolizer);

	if (locator->symbolizer.false_starts > false_starts)
		jobs_delay_respawn(locator->jobs);
	locator->progressed |= ret != 0;
	jobs_receive(locator->jobs);
	if (ret < 0 && at_work && locator->symbolizer.channel < 0)
		jobs_respawn(locator->jobs);
	jobs_send(locator->jobs);
	symbolizer_send(&locator->symbolizer);
}

const struct mapping *locator_mapping(struct locator *locator, struct process *process,
				      const struct sample *sample, uint64_t address)
{
	const struct mapping *mapping;

	if (!process)
		return NULL;
	mapping = tracker_mapping(&locator->tracker, process, sample, address);
	scans_start(locator, process);
	locator->waiting |= !mapping && process->scanning;
	if (!mapping && process->is_partial && !process->scanning &&
	    is_time_to_report(&locator->said_partial))
		notice("the mappings of process %d, and perhaps of others, cost more than --max-memory or --max-cpu allows: some of its code and data is [unknown] for now",
		       process->pid);
	return mapping;
}

/* False if the file was read, but is no ELF file or has no segment at the mapping's offset. */
static bool find_in_file(struct locator *locator, const struct process *process, struct file *file,
			 const struct mapping *mapping, uint64_t address, struct location *location)
{
	const struct answer *segment;
	struct object *object;

	*location =
		(struct location){ file->name, NULL,
				   address - mapping->start + mapping->offset % OFFSET_IS_ADDRESS,
				   .file = file };
	object = loader_file(locator, file, process, mapping);
	location->by_offset = file->refused || (!object && file->object);
	/* Memory is shared out anew at each drain, and a file may yet be found. */
	locator->has_news |= !object && !file->object && !file->member;
	if (!object)
		return file->error != -ENOEXEC;
	segment = locator_ask(locator, object, (struct question){ mapping->offset, TOPIC_SEGMENT });
	location->by_offset = segment->status && segment->status != -ENOENT;
	if (segment->status)
		return segment->status != -ENOENT || !mapping->executable;
	location->object = object;
	location->writable = segment->flags & ANSWER_WRITABLE;
	location->address = address - mapping->start + segment->number;
	location->is_within =
		location->address >= segment->start && location->address < segment->end;
	return true;
}

/* An ELF file may also lie in an archive, or behind a program that carries its libraries. */
void locator_find_file(struct locator *locator, const struct process *process,
		       const struct mapping *mapping, uint64_t address, struct location *location)
{
	struct file *file = mapping->file;

	while (file->successor && mapping->since >= file->version.rewritten)
		file = file->successor;
	if (!find_in_file(locator, process, file, mapping, address, location) && mapping->offset &&
	    mapping->offset < OFFSET_IS_ADDRESS)
		find_in_file(locator, process,
			     files_member(&locator->tracker.files, file, mapping->offset), mapping,
			     address, location);
}

static bool may_have_source(const struct locator *locator, const struct process *process,
			    const struct mapping *mapping, enum jit_source source)
{
	size_t nth = source - JIT_FOREBEAR_MAP;

	if (source < JIT_FOREBEAR_MAP)
		return source == JIT_OWN_MAP || process->jitdump;
	/* Only /proc knows the parent of one that is older than we are. */
	if (!process->since)
		return !nth && locator->tracker.live;
	return process->forebears[nth].pid &&
	       mapping->since < (nth ? process->forebears[nth - 1].since : process->since);
}

/* Takes the first source that names @ip, or may yet. Without one, only JIT memory is [jit]. */
static void find_compiled(struct locator *locator, struct process *process,
			  const struct mapping *mapping, uint64_t ip, struct location *location)
{
	bool waited = locator->waiting,
	     compiled = location->writable || may_be_compiled(mapping->file);
	bool named = false;

	locator->waiting = false;
	location->compiled = compiled;
	for (int source = 0; source < JIT_SOURCES && !named && !locator->waiting; source++) {
		struct object *object = may_have_source(locator, process, mapping, source) ?
						loader_perf_map(locator, process, source, true) :
						NULL;

		if (!object)
			continue;
		named = !locator_ask(locator, object, (struct question){ ip, TOPIC_NAME })->status;
		if (named || (compiled && (!location->has_map || locator->waiting)))
			*location = (struct location){ object->name, object, ip, .compiled = true,
						       .has_map = true };
	}
	/* A JVM can write its map as it ends, and other runtimes write theirs in large pieces. */
	if (compiled && !named && !process->leader_gone && !process->replaced)
		locator->lacks_map = process->awaits_map = true;
	locator->waiting |= waited;
}

/* The e_machine of the lowest file that @process runs code from; EM_NONE if that is not known. */
static uint64_t machine_of(struct locator *locator, const struct process *process, uint64_t time)
{
	const struct mapping *mapping = mappings_above(process->mappings, 0, time);
	const struct answer *identity;
	struct object *object;

	while (mapping && !(mapping->executable && mapping->file->kind == FILE_REGULAR))
		mapping = mappings_above(process->mappings, mapping->start, time);
	object = mapping ? loader_file(locator, mapping->file, process, mapping) : NULL;
	if (!object)
		return EM_NONE;
	identity = locator_ask(locator, object, (struct question){ 0, TOPIC_IDENTITY });
	return identity->status ? EM_NONE : identity->start;
}

/* A vDSO below 4 GiB is taken for i386's, but an x32 process has another one there. */
static bool has_other_vdso(struct locator *locator, const struct process *process,
			   const struct file *file, uint64_t time)
{
	return file->kind == FILE_VDSO && file->id.scope &&
	       machine_of(locator, process, time) == EM_X86_64;
}

/* A small JIT may compile into an array of its own program. */
static bool is_generated_in_data(struct locator *locator, const struct location *location)
{
	return location->writable &&
	       locator_ask_at(locator, location, TOPIC_NAME)->status == -ENOENT;
}

void locator_find(struct locator *locator, const struct sample *sample, uint64_t ip, bool kernel,
		  struct location *location)
{
	const struct mapping *mapping;
	struct process *process;

	*location = (struct location){ .address = ip };
	if (sample->flags & SAMPLE_GUEST)
		return;
	if (kernel) {
		kernel_locate(locator->kernel, ip, sample->time, locator->round, location);
		return;
	}
	process = tracker_process(&locator->tracker, sample->pid, sample->time);
	mapping = locator_mapping(locator, process, sample, ip);
	if (!mapping)
		return;
	if (has_other_vdso(locator, process, mapping->file, sample->time)) {
		*location = (struct location){ mapping->file->name, NULL, ip - mapping->start,
					       .file = mapping->file };
		return;
	}
	locator_find_file(locator, process, mapping, ip, location);
	if (mapping->file->kind == FILE_ANON)
		location->address = ip;
	if (is_generated_in_data(locator, location) ||
	    (!location->file->object && (may_be_compiled(mapping->file) || location->file->error)))
		find_compiled(locator, process, mapping, ip, location);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/loader.h"

#include <string.h>
#include <unistd.h>

#include "attribute/scans.h"

#define FIRST_RETRY_NS (50 * NS_PER_MS)
#define MAX_RETRY_DOUBLINGS 9

bool loader_prepare(void *ctx, struct job *job, int fds[CHANNEL_MAX_FDS])
{
	struct locator *locator = ctx;
	const struct tracker *tracker = &locator->tracker;
	enum request_kind kind = job->request.kind;
	const struct root *root;
	size_t cursor = 0;

	if (kind == REQUEST_SCAN)
		job->request.lines = scans_line_limit(locator, job);
	fds[FD_OWN_ROOT] = tracker->own_root->fd;
	fds[FD_ROOT] = (job->root ?: tracker->own_root)->fd;
	fds[FD_HANDLE] = job->file ? job->file->handle : -1;
	for (int i = FD_OWN_ROOT + 1; kind == REQUEST_MAPPED && i < CHANNEL_MAX_FDS &&
				      (root = hashset_next(&tracker->roots.set, &cursor));)
		fds[i++] = root->fd;
	if (kind >= REQUEST_MAPPED)
		fds[FD_SYMBOLIZER] = locator->symbolizer.channel;
	return kind < REQUEST_MAPPED || fds[FD_SYMBOLIZER] >= 0;
}

static struct job *add_file_job(struct locator *locator, enum request_kind kind, struct file *file,
				const struct process *process, const struct mapping *mapping)
{
	struct job *job = jobs_add(locator->jobs, kind, file->id.device + 1, file->path);

	if (!job)
		return NULL;
	job->request.search = (struct file_search){ .id = file->id,
						    .version = file->version,
						    .has_symfs = locator->options->symfs };
	if (process && locator->tracker.live)
		tracker_search(&locator->tracker, process, mapping, &job->request.search);
	job->root = root_get(file->root);
	job->file = file;
	file->refs++;
	file->busy = true;
	return job;
}

void loader_hold(struct locator *locator, const struct process *process,
		 const struct mapping *mapping)
{
	struct file *file = mapping->file;

	if (file->kind == FILE_REGULAR && file->handle < 0 && !file->busy &&
	    mapping->since >= file->version.checked)
		add_file_job(locator, REQUEST_HOLD, file, process, mapping);
}

static void hold_code(struct locator *locator, const struct process *process)
{
	const struct files *files = &locator->tracker.files;
	const struct mapping *mapping;

	for (uint64_t at = 0; files->handles < files->max_handles / 2 &&
			      (mapping = mappings_above(process->mappings, at, UINT64_MAX));
	     at = mapping->start)
		if (mapping->executable && !mapping->file->version.checked)
			loader_hold(locator, process, mapping);
}

static struct build_id wanted_build(struct locator *locator, const struct file *file)
{
	struct build_id id = build_id_of(file->id.build_id, file->id.build_id_size);

	if (id.size || locator->tracker.live)
		return id;
	return build_ids_find(&locator->build_ids,
			      file->kind == FILE_VDSO && file->id.scope ? "[vdso32]" : file->path);
}

/* A live file may yet be found through another process, and memory may be had later. */
static void fail_file(struct locator *locator, struct file *file, int status)
{
	bool live = locator->tracker.live;
	bool passing = status == -EAGAIN || status == -ENOMEM || status == -EMFILE ||
		       status == -EIO || status == -EPIPE || (live && status != -ENOEXEC);

	/* That no copy is to be had says less than why one was sought. */
	if (!file->in_cache || status != -ENOENT)
		file->error = status;
	file->refused |= !live && status == -ESTALE;
	if (!file->identified)
		file->object = 0;
	if (passing)
		file->retry_at =
			now_ns() + (FIRST_RETRY_NS << MIN(file->failures, MAX_RETRY_DOUBLINGS));
	else if (!live && !file->in_cache && wanted_build(locator, file).size)
		file->in_cache = true;
	else
		file->retry_at = NEVER;
	file->failures += passing;
}

static void open_file(struct locator *locator, struct file *file, struct object *object,
		      const struct process *process, const struct mapping *mapping)
{
	enum request_kind kind = file->in_cache		 ? REQUEST_CACHED :
				 file->kind == FILE_VDSO ? REQUEST_VDSO :
				 locator->tracker.live	 ? REQUEST_MAPPED :
							   REQUEST_RECORDED;
	struct job *job = add_file_job(locator, kind, file, process, mapping);

	if (!job) {
		fail_file(locator, file, -ENOMEM);
		return;
	}
	job->request.search.build_id = wanted_build(locator, file);
	job->request.object = file->object = object->number;
	job->request.by_address = locator->options->by_address;
	job->request.without_root = object->shared;
	object->state = OBJECT_OPENING;
}

static void finish_file(struct locator *locator, struct job *job, const struct request *reply,
			int fd)
{
	struct object *object = objects_find(&locator->objects, reply->object);
	struct file *file = job->file;

	file->refs--;
	file->busy = false;
	if (fd >= 0)
		file->retry_at = 0;
	files_found(&locator->tracker.files, file, &reply->search.version, fd);
	if (!object)
		return;
	object->state =
		reply->status || locator->symbolizer.channel < 0 ? OBJECT_UNLOADED : OBJECT_LOADED;
	if (reply->status) {
		object_cancel(object);
		fail_file(locator, file, reply->status);
	}
}

/* Checks that it is the build that was recorded, and shares the object of an equal file. */
static struct object *identify(struct locator *locator, struct file *file, struct object *object)
{
	const struct answer *answer =
		locator_ask(locator, object, (struct question){ 0, TOPIC_IDENTITY });
	struct build_id wanted = wanted_build(locator, file);
	struct build_id found =
		build_id_of((const void *)answer->data, MIN(answer->end, answer->size));
	bool own_root = answer->flags & ANSWER_OWN_ROOT;
	uint64_t content = hash_number(answer->number + (own_root ? file->id.scope + 1 : 0)) | 1;
	struct object *equal;

	if (answer->status == NOT_YET || answer->status == -EBUSY)
		return NULL;
	if (answer->status ||
	    (wanted.size && !wanted.ambiguous && !build_id_equal(&wanted, &found))) {
		fail_file(locator, file, answer->status ?: -ESTALE);
		/* What is no ELF file may hold one. */
		locator->waiting |= !file->retry_at || file->error == -ENOEXEC;
		locator->progressed = true;
		return NULL;
	}
	file->identified = true;
	file->refused = false;
	equal = objects_with_content(&locator->objects, content);
	if (equal) {
		file->object = equal->number;
		return loader_file(locator, file, NULL, NULL);
	}
	object->shared = !own_root;
	object->build_id = found;
	objects_set_content(&locator->objects, object, content);
	return object;
}

/* A vDSO comes with its kernel. */
static bool can_be_opened(struct locator *locator, struct file *file)
{
	if (file->kind != FILE_VDSO)
		return file->kind == FILE_REGULAR;
	if (!file->object && !file->retry_at && !locator->tracker.live &&
	    !wanted_build(locator, file).size && !kernel_is_running(locator->kernel))
		fail_file(locator, file, -ENOENT);
	return true;
}

struct object *loader_file(struct locator *locator, struct file *file,
			   const struct process *process, const struct mapping *mapping)
{
	struct object *object = objects_find(&locator->objects, file->object);

	if (!object || object->state == OBJECT_UNLOADED) {
		if (!can_be_opened(locator, file) || (file->retry_at && now_ns() < file->retry_at))
			return object;
		object = object ?: objects_add(&locator->objects, file->name);
		if (object && !file->busy && now_ns() >= object->rests_until)
			open_file(locator, file, object, process, mapping);
		else if (object)
			file->object = object->number;
	}
	return !object || file->identified ? object : identify(locator, file, object);
}

static const struct mapping *jitdump_of(const struct process *process)
{
	return process->jitdump ? mappings_find(process->mappings, process->jitdump, UINT64_MAX) :
				  NULL;
}

static void open_perf_map(struct locator *locator, struct process *process, enum jit_source source,
			  struct object *object)
{
	const struct mapping *dump = source == JIT_DUMP ? jitdump_of(process) : NULL;
	const struct process *writer = process;
	struct job *job = NULL;

	if (source >= JIT_FOREBEAR_MAP)
		writer = processes_started_at(&locator->tracker.processes,
					      process->forebears[source - JIT_FOREBEAR_MAP].pid,
					      process->forebears[source - JIT_FOREBEAR_MAP].since);
	tracker_update_root(&locator->tracker, process);
	if (dump || source != JIT_DUMP)
		job = jobs_add(locator->jobs, REQUEST_PERF_MAP,
			       process->root ? process->root->hash : 1,
			       dump ? dump->file->path : "");
	object->has_map &= object->state == OBJECT_LOADED;
	if (!job)
		return;
	job->root = root_get(process->root);
	job->request.search.task = tracker_task(&locator->tracker, process);
	job->request.owner = object->owner;
	job->request.owner.task = writer ? tracker_task(&locator->tracker, writer) : 0;
	job->request.object = object->number;
	object->state = OBJECT_OPENING;
}

static void finish_perf_map(struct locator *locator, const struct request *reply)
{
	struct object *object = objects_find(&locator->objects, reply->object);

	object->owner = reply->owner;
	object->has_map |= !reply->status;
	object->state = object->has_map && locator->symbolizer.channel >= 0 ? OBJECT_LOADED :
									      OBJECT_UNLOADED;
	if (!object->has_map)
		object_cancel(object);
}

/* Even, while that of a file is odd. */
static uint64_t jit_content(int32_t pid, uint64_t since, enum jit_source source)
{
	return hash_number(hash_number(since) + (uint64_t)pid * JIT_SOURCES + source) << 1;
}

static struct perf_map_owner first_owner(struct locator *locator, const struct process *process,
					 enum jit_source source)
{
	struct forebear writer = { process->pid, process->since };
	const struct mapping *dump = source == JIT_DUMP ? jitdump_of(process) : NULL;
	bool live = locator->tracker.live;
	struct perf_map_owner owner;
	const struct object *known;

	if (source >= JIT_FOREBEAR_MAP)
		writer = process->forebears[source - JIT_FOREBEAR_MAP];
	/* One that has ended can no longer say what it was called in its namespace. */
	known = objects_with_content(&locator->objects,
				     jit_content(writer.pid, writer.since, JIT_OWN_MAP));
	owner = known ? known->owner :
			(struct perf_map_owner){ writer.pid,
						 live || !geteuid() ? ANY_USER : geteuid(),
						 live ? writer.since : 0 };
	owner.strict =
		source >= JIT_FOREBEAR_MAP || (dump && (!live || dump->since < process->since));
	owner.since = dump && owner.strict ? 0 : owner.since;
	return owner;
}

struct object *loader_perf_map(struct locator *locator, struct process *process,
			       enum jit_source source, bool sampled)
{
	uint64_t content = jit_content(process->pid, process->since, source);
	struct object *object = objects_with_content(&locator->objects, content);

	if (object && !sampled)
		return NULL;
	if (!object) {
		object = objects_add(&locator->objects, TEXT("[jit]"));
		if (!object)
			return NULL;
		object->owner = first_owner(locator, process, source);
		objects_set_content(&locator->objects, object, content);
		object->pid = process->pid;
		object->since = process->since;
	}
	/* A runtime may reuse an address at any time, so each drain asks afresh. */
	if (object->state != OBJECT_OPENING && now_ns() >= object->rests_until &&
	    (object->round != locator->round ||
	     (object->has_map && object->state != OBJECT_LOADED))) {
		object->round = sampled ? locator->round : 0;
		open_perf_map(locator, process, source, object);
	}
	if (object->state != OBJECT_LOADED)
		object_forget(object);
	locator->waiting |= object->state == OBJECT_OPENING;
	return object->has_map ? object : NULL;
}

void loader_finish(void *ctx, struct job *job, const struct request *reply, int fd)
{
	struct locator *locator = ctx;

	locator->progressed = true;
	/* What the opener has made, the agent then reads. */
	symbolizer_charge(&locator->symbolizer, 2 * reply->cpu_ns);
	if (!job) {
		symbolizer_connect(&locator->symbolizer, fd, reply->search.task);
		return;
	}
	if (job->file) {
		finish_file(locator, job, reply, fd);
	} else if (reply->kind == REQUEST_SCAN) {
		uint64_t began = thread_cpu_ns();
		const struct process *process = scans_finish(locator, job, reply, fd);

		if (process)
			hold_code(locator, process);
		locator->scan_ns += thread_cpu_ns() - began;
	} else if (reply->kind == REQUEST_PERF_MAP) {
		finish_perf_map(locator, reply);
	} else if (reply->kind == REQUEST_OWNER) {
		owners_named(&locator->owners, job->request.path,
			     reply->began ? (const void *)reply->path : NULL, !reply->status);
	} else if (reply->object == locator->source_number && locator->source_fd == NOT_YET) {
		locator->source_fd = fd;
	} else {
		close_fds(&fd, 1);
	}
	root_put(job->root);
}

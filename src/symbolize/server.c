// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/server.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/dso.h"
#include "symbolize/jitmap.h"
#include "symbolize/sandbox.h"
#include "util/channel.h"
#include "util/clock.h"
#include "util/hashset.h"
#include "util/heap.h"

#define MAX_LOADED 1024
#define DESCRIPTORS_PER_FILE 5
#define MAX_ANSWER_BYTES 8192
/* Someone waits for a recording's names, so this part of the memory may go to speed. */
#define COPY_SHARE 8
/* A batch is answered in parts, so that the agent can tell slow work from a hang. */
#define PART_NS (100 * NS_PER_MS)
#define MEASURE_EVERY_NS (5 * NS_PER_MS) /* of CPU time */
#define STARVED_NS (30 * NS_PER_SECOND)	 /* until a binary tries such a table again */
#define RELEASE_EVERY_NS (60 * NS_PER_SECOND)
/* Of DWARF that a file may have to parse again for each second since its last release. */
#define REPARSED_BYTES_PER_SECOND (16 << 10)

struct loaded_file {
	struct symbol_server *server;
	int64_t object;
	struct dso dso;
	struct jitmap *perf_map;
	int fds[LOAD_FDS]; /* LOAD_FILE passes to the binary or the map */
	struct stat status;
	struct file_state checked;
	int error;
	bool uses_root;
	uint64_t member, used, starved_until;
	uint64_t released; /* when it was loaded, or its DWARF last released */
	char path[];
};

struct symbol_server {
	int channel, debug_channel;
	bool live;
	struct hashset files;
	size_t max_loaded;
	uint64_t inherited,
		max_memory; /* of the heap: what came with the fork, and on top of that */
	uint64_t copied;    /* bytes of symbol tables, over the whole run */
	uint64_t clock, next_release;
	struct buffer reply;
};

static struct loaded_file *find_file(struct symbol_server *server, int64_t object)
{
	return hashset_find(&server->files, hash_number(object), NULL, NULL);
}

static void unload(struct loaded_file *file)
{
	if (!file)
		return;
	hashset_remove(&file->server->files, hash_number(file->object), file);
	dso_forget(&file->dso);
	binary_free(file->dso.binary);
	jitmap_free(file->perf_map);
	close_fds(file->fds, LOAD_FDS);
	free(file);
}

/* Unloads the file that was used longest ago. The agent has its answers, and can load it again. */
static bool evict(struct symbol_server *server)
{
	struct loaded_file *file, *oldest = NULL;
	size_t cursor = 0;

	while ((file = hashset_next(&server->files, &cursor)))
		if (file->used < server->clock && (!oldest || file->used < oldest->used))
			oldest = file;
	unload(oldest);
	return oldest;
}

static bool make_room(struct symbol_server *server, size_t bytes)
{
	while (heap_used() + bytes > server->inherited + server->max_memory)
		if (bytes > server->max_memory || !evict(server))
			return false;
	return true;
}

/*
 * libdw keeps every unit that it has read, so memory would grow with all the code that was ever
 * sampled. The more of it there is, the longer it stays, so that parsing it again costs little.
 */
static void release_dwarf(struct symbol_server *server)
{
	uint64_t now = now_ns();
	struct loaded_file *file;
	bool released = false;
	size_t cursor = 0;

	if (now < server->next_release)
		return;
	server->next_release = now + RELEASE_EVERY_NS;
	while ((file = hashset_next(&server->files, &cursor))) {
		uint64_t seconds = (now - file->released) / NS_PER_SECOND;

		if (dso_release_dwarf(&file->dso, seconds * REPARSED_BYTES_PER_SECOND)) {
			file->released = now;
			released = true;
		}
	}
	if (released)
		malloc_trim(0);
}

static bool reserve(void *ctx, size_t bytes)
{
	struct loaded_file *file = ctx;
	bool fits = make_room(file->server, bytes);

	if (!fits)
		file->starved_until = now_ns() + STARVED_NS;
	return fits;
}

/* Half of the memory stays for the tables that give names, and their copies count with them. */
static size_t spare(void *ctx)
{
	const struct symbol_server *server = ((struct loaded_file *)ctx)->server;
	uint64_t limit = server->inherited + server->max_memory / 2 + server->copied;

	return limit - MIN(heap_used(), limit);
}

static bool may_copy(void *ctx, size_t bytes)
{
	struct symbol_server *server = ((struct loaded_file *)ctx)->server;

	if (bytes > spare(ctx) || server->copied + bytes > server->max_memory / COPY_SHARE)
		return false;
	server->copied += bytes;
	return true;
}

static int open_debug_file(void *ctx, const char *path)
{
	struct loaded_file *file = ctx;
	struct debug_request request = { 0 };
	int channel = file->server->debug_channel, fd = -1;
	bool from_root = false;

	snprintf(request.path, sizeof(request.path), "%s", path);
	if (!channel_send(channel, &request, sizeof(request), &file->fds[LOAD_ROOT], 1, 0))
		channel_receive(channel, &from_root, sizeof(from_root), &fd, 1, 0);
	file->uses_root |= from_root;
	return fd < 0 ? -ENOENT : fd;
}

static int perf_map_symbol(void *ctx, uint64_t address, struct symbol *symbol)
{
	return jitmap_symbol(((struct loaded_file *)ctx)->perf_map, address, symbol);
}

/* Unlike process_vm_readv(), /proc/PID/mem does not wait for a userfaultfd handler. */
static ssize_t read_memory(void *ctx, uint64_t address, void *buf, size_t size)
{
	ssize_t got =
		pread(((struct loaded_file *)ctx)->fds[LOAD_MEMORY], buf, size, (off_t)address);

	return got > 0 ? got : -EIO;
}

/* At the first question and not before, so that the right file is blamed for a crash. */
static void parse_elf(struct loaded_file *file)
{
	struct binary_origin origin = { .path = file->path,
					.open = open_debug_file,
					.reserve = reserve,
					.spare = spare,
					.ctx = file,
					.member = file->member,
					.may_copy = file->server->live ? NULL : may_copy };
	int fd = dup(file->fds[LOAD_FILE]);

	file->error = binary_new(file->fds[LOAD_FILE], &origin, &file->dso.binary);
	file->fds[LOAD_FILE] = -1;
	/* The binary notices later writes itself, but not one since the opener's check. */
	if (file->checked.size && !file_state_holds(&file->checked, fd))
		file->error = -ESTALE;
	close_fds(&fd, 1);
	if (!file->error)
		file->dso.machine = binary_machine(file->dso.binary);
}

static void start_perf_map(struct loaded_file *file, bool strict)
{
	file->dso = (struct dso){ NULL, perf_map_symbol, read_memory, file,
				  file->fds[LOAD_MEMORY] < 0 ? EM_NONE : host_machine() };
	file->error = jitmap_new(file->fds[LOAD_FILE], &file->perf_map);
	file->fds[LOAD_FILE] = -1;
	if (!file->error && strict)
		jitmap_be_strict(file->perf_map);
}

/* Takes what it keeps out of @fds. */
static void load(struct symbol_server *server, const struct message *message, int fds[LOAD_FDS])
{
	struct loaded_file *file = find_file(server, message->object);
	struct stat status;

	if (!fstat(fds[LOAD_FILE], &status) &&
	    !(file && file->perf_map && file->status.st_ino == status.st_ino)) {
		unload(file);
		server->clock++;
		if (server->files.count >= server->max_loaded)
			evict(server);
		file = hashset_get(&server->files, hash_number(message->object), NULL, NULL,
				   sizeof(*file) + strlen(message->body) + 1);
		if (!file)
			return;
		*file = (struct loaded_file){ server,
					      message->object,
					      .fds = { fds[LOAD_FILE], fds[LOAD_ROOT],
						       fds[LOAD_MEMORY] },
					      .status = status,
					      .checked = message->checked,
					      .member = message->member,
					      .used = server->clock,
					      .released = now_ns() };
		memcpy(file->path, message->body, strlen(message->body));
		memset(fds, -1, LOAD_FDS * sizeof(*fds));
		if (message->kind == MESSAGE_LOAD_PERF_MAP)
			start_perf_map(file, message->count);
	}
	/* Running code may also be patched without a word in the map. */
	if (file && file->perf_map) {
		jitmap_refresh(file->perf_map);
		dso_forget(&file->dso);
	}
}

/*
 * Containers of one image see one file on a device each. A build id could be forged to rename
 * another container's code, but the inode and its change time cannot. What a debug file says must
 * stay within the root that has it, so a file that needs none lets go of its root.
 */
static int identify(struct loaded_file *file, struct buffer *out)
{
	const struct stat *st = &file->status;
	const uint8_t *id;
	size_t id_size = binary_build_id(file->dso.binary, &id);
	uint64_t identity[] = { st->st_ino,	     st->st_size,
				file->member,	     st->st_mtim.tv_sec,
				st->st_mtim.tv_nsec, st->st_ctim.tv_sec,
				st->st_ctim.tv_nsec, id_size ? 0 : st->st_dev };
	struct answer answer = { .start = binary_machine(file->dso.binary),
				 .end = id_size,
				 .number = hash_bytes(identity, sizeof(identity),
						      hash_bytes(id, id_size, 0)) };

	if (binary_seek_debug_files(file->dso.binary) || file->uses_root)
		answer.flags = ANSWER_OWN_ROOT;
	else
		close_fds(&file->fds[LOAD_ROOT], 1);
	return answer_append(out, &answer, id, id_size);
}

static int answer_one(struct loaded_file *file, const struct question *question, struct buffer *out)
{
	size_t at = out->size;
	int ret;

	if (file->fds[LOAD_FILE] >= 0)
		parse_elf(file);
	if (file->error)
		return answer_append(out, &(struct answer){ .status = file->error }, NULL, 0);
	if (question->topic == TOPIC_IDENTITY && file->dso.binary)
		return identify(file, out);
	ret = dso_answer(&file->dso, question, out);
	if (!ret && file->starved_until && now_ns() < file->starved_until)
		((struct answer *)(out->bytes + at))->flags |= ANSWER_STARVED;
	return ret;
}

/*
 * The parsers, and the libraries under them, take a part that they cannot read for one that is not
 * there. Only errno still tells, and such a file is dropped so that the agent loads it afresh.
 */
static int answer_or_drop(struct loaded_file **file, const struct question *question,
			  struct buffer *out)
{
	int ret;

	errno = 0;
	ret = answer_one(*file, question, out);
	if ((*file)->perf_map ||
	    (errno != EIO && errno != ESTALE && errno != ETIMEDOUT && errno != ENOTCONN))
		return ret;
	unload(*file);
	*file = NULL;
	return -EIO;
}

static int answer_batch(struct symbol_server *server, const struct message *batch)
{
	const struct question *questions = (const void *)batch->body;
	struct loaded_file *file = find_file(server, batch->object);
	struct message reply = { MESSAGE_ANSWERS, 0, batch->object };
	uint64_t began = thread_cpu_ns(), until = now_ns() + PART_NS, ended;
	struct buffer *out = &server->reply;

	buffer_clear(out);
	if (buffer_add(out, &reply, sizeof(reply)))
		return -ENOMEM;
	if (file)
		file->used = ++server->clock;
	while (file && reply.count < batch->count &&
	       out->size < MAX_MESSAGE_BYTES - MAX_ANSWER_BYTES &&
	       (!reply.count || now_ns() < until) &&
	       !answer_or_drop(&file, &questions[reply.count], out))
		reply.count++;
	if (!file || (file->dso.binary && binary_check(file->dso.binary))) {
		unload(file);
		file = NULL;
		out->size = sizeof(reply);
		reply.count = 0;
	}
	ended = thread_cpu_ns();
	/* Names and decoded code grow in steps too small to ask leave for. */
	if (file && began / MEASURE_EVERY_NS != ended / MEASURE_EVERY_NS && !make_room(server, 0))
		dso_forget(&file->dso);
	reply.cpu_ns = ended - began;
	memcpy(out->bytes, &reply, sizeof(reply));
	return channel_send(server->channel, out->bytes, out->size, NULL, 0, 0);
}

int symbolizer_serve(int channel, int debug_channel, bool live, uint64_t max_memory)
{
	struct symbol_server server = { channel, debug_channel, .live = live,
					.max_memory = max_memory };
	union message_buffer buffer;
	const struct message *message = &buffer.message;
	struct rlimit descriptors = { 0 };
	int ret, fds[LOAD_FDS];

	getrlimit(RLIMIT_NOFILE, &descriptors);
	server.max_loaded = MIN(descriptors.rlim_cur / DESCRIPTORS_PER_FILE, MAX_LOADED);
	buffer.message = (struct message){ MESSAGE_STARTED };
	ret = sandbox_enter(max_memory) ?:
		      channel_send(channel, message, sizeof(*message), NULL, 0, 0);
	server.inherited = heap_used();
	while (!ret && channel_receive(channel, &buffer, sizeof(buffer), fds, LOAD_FDS, 0) > 0) {
		if (message->kind == MESSAGE_QUESTIONS) {
			server.max_memory = message->max_memory;
			ret = answer_batch(&server, message);
			release_dwarf(&server);
		} else if (message->kind == MESSAGE_UNLOAD) {
			unload(find_file(&server, message->object));
		} else {
			load(&server, message, fds);
		}
		close_fds(fds, LOAD_FDS);
	}
	return ret;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/loader/jit.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/jitmap.h"
#include "track/finder.h"
#include "track/procfs.h"
#include "track/safe_open.h"
#include "util/clock.h"

#define ANY_USER ((uid_t)-1)
/* File dates come from a coarser clock than records do. */
#define DATE_SLACK_NS (20 * NS_PER_MS)

struct jit {
	struct jit_loader *loader;
	struct jitmap *map;
	ino_t inode;
	int memory_fd; /* -1 if the code cannot be read */
};

static int jit_symbol(void *table, uint64_t address, struct symbol *symbol)
{
	return jitmap_symbol(((struct jit *)table)->map, address, symbol);
}

static int jit_function(void *table, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct symbol symbol;
	int err = jit_symbol(table, address, &symbol);

	if (!err) {
		*start = symbol.start;
		*end = symbol.end;
	}
	return err;
}

/* Unlike process_vm_readv(), /proc/PID/mem does not wait for a userfaultfd handler. */
static ssize_t jit_read(void *table, uint64_t address, void *buf, size_t size)
{
	ssize_t got = pread(((struct jit *)table)->memory_fd, buf, size, (off_t)address);

	return got > 0 ? got : -EIO;
}

static size_t jit_memory(const void *table)
{
	return sizeof(struct jit);
}

static void jit_free(void *table)
{
	struct jit *jit = table;

	jit->loader->loaded--;
	jitmap_free(jit->map);
	if (jit->memory_fd >= 0)
		close(jit->memory_fd);
	free(jit);
}

static const struct table_ops jit_ops = {
	.symbol = jit_symbol,
	.function = jit_function,
	.read = jit_read,
	.memory = jit_memory,
	.free = jit_free,
};

/* /tmp is open to all, and keeps the maps of earlier processes that had this PID. */
static bool belongs(const struct tracker *tracker, const struct process *process,
		    const struct stat *st)
{
	uint64_t written = st->st_mtim.tv_sec * NS_PER_SECOND + st->st_mtim.tv_nsec;
	uint64_t started = clock_ns(CLOCK_REALTIME) - (now_ns() - process->since);

	if (st->st_uid && process->jit->uid != ANY_USER && st->st_uid != process->jit->uid)
		return false;
	return !tracker->live || !process->since || written + DATE_SLACK_NS >= started;
}

static int open_map(struct tracker *tracker, struct process *process, struct stat *st)
{
	struct jit_state *state = process->jit;
	char path[32];
	int fd;

	if (finder_task(tracker, process)) {
		procfs_identity(process->pid, &state->own_pid, &state->uid);
		finder_update_root(tracker, process);
	}
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", state->own_pid);
	fd = safe_open((process->root ?: tracker->own_root)->fd, path);
	if (fd < 0 || (!fstat(fd, st) && belongs(tracker, process, st)))
		return fd;
	close(fd);
	return -ESTALE;
}

static int open_memory(const struct tracker *tracker, const struct process *process)
{
	int32_t task = finder_task(tracker, process);
	char path[32];

	if (!task)
		return -1;
	snprintf(path, sizeof(path), "/proc/%d/mem", task);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Loads the map, unless the one that is loaded is still the one at its path. */
static void load(struct jit_loader *loader, struct process *process)
{
	struct jit_state *state = process->jit;
	struct jit *jit = state->object ? state->object->table : NULL;
	struct stat st;
	int fd = open_map(loader->tracker, process, &st);

	if (fd < 0)
		return;
	if (!state->object)
		state->object = objects_get(loader->objects, 0, "[jit]");
	if (!state->object || (jit && jit->inode == st.st_ino)) {
		close(fd);
		return;
	}
	object_unload(state->object);
	jit = calloc(1, sizeof(*jit));
	if (!jit) {
		close(fd);
		return;
	}
	if (jitmap_new(fd, &jit->map)) {
		free(jit);
		return;
	}
	loader->loaded++;
	jit->loader = loader;
	jit->inode = st.st_ino;
	jit->memory_fd = open_memory(loader->tracker, process);
	object_load(state->object, &jit_ops, jit, jit->memory_fd < 0 ? EM_NONE : host_machine());
}

static bool start(const struct jit_loader *loader, struct process *process)
{
	process->jit = calloc(1, sizeof(*process->jit));
	if (!process->jit)
		return false;
	process->jit->own_pid = process->pid;
	process->jit->uid = loader->tracker->live || !geteuid() ? ANY_USER : geteuid();
	return true;
}

void jit_notice(struct jit_loader *loader, struct process *process)
{
	if (!process->jit && start(loader, process))
		load(loader, process);
}

static void refresh(struct jit_loader *loader, struct object *object)
{
	const struct jit *jit = object->table;
	bool changed = jitmap_refresh(jit->map);

	/* Running code may be patched without a word in the map. */
	if (changed || loader->tracker->live)
		object_forget(object);
	object_charge(object);
}

struct object *jit_object(struct jit_loader *loader, struct process *process)
{
	uint64_t round = objects_round(loader->objects);
	struct jit_state *state;
	bool fresh;

	if (!process->jit && !start(loader, process))
		return NULL;
	state = process->jit;
	fresh = state->round != round;
	state->round = round;
	if (fresh)
		load(loader, process);
	if (!state->object || !state->object->table)
		return NULL;
	object_touch(state->object);
	if (fresh)
		refresh(loader, state->object);
	return state->object;
}

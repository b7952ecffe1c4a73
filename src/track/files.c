// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/key.h"
#include "util/channel.h"
#include "util/clock.h"
#include "util/text.h"

/* A program that is run again and again keeps its symbols from one run to the next. */
#define IDLE_NS (5 * NS_PER_SECOND)
#define MAX_MEMBERS 64
#define DELETED " (deleted)"

/* By how the kernel's name for the mapping starts. */
static const struct pseudo_file {
	const char *prefix;
	enum file_kind kind;
	const char *name; /* NULL keeps the kernel's */
} pseudo_files[] = {
	{ "//anon", FILE_ANON, "[anon]" },
	{ "/anon_hugepage", FILE_ANON, "[anon]" },
	{ "[anon:", FILE_ANON, "[anon]" },
	{ "[heap]", FILE_ANON, "[heap]" },
	{ "[stack", FILE_ANON, "[stack]" },
	{ "/dev/zero", FILE_SHM, "[shm]" },
	{ "/SYSV", FILE_SHM, "[shm]" },
	{ "[anon_shmem:", FILE_SHM, "[shm]" },
	{ "[vdso]", FILE_VDSO, NULL },
	{ "//toolong", FILE_REGULAR, NAME_UNKNOWN },
	{ "//enomem", FILE_REGULAR, NAME_UNKNOWN },
	{ "/", FILE_REGULAR, NULL },
	{ "", FILE_SPECIAL, NULL },
};

struct file_key {
	const char *path;
	size_t length;
	const struct file_id *id;
};

size_t path_length(const char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	return length > mark && !strcmp(path + length - mark, DELETED) ? length - mark : length;
}

static bool matches(const void *item, const void *key)
{
	const struct file *file = item;
	const struct file_key *lookup = key;

	return !file->superseded && !memcmp(&file->id, lookup->id, sizeof(file->id)) &&
	       !strncmp(file->path, lookup->path, lookup->length) && !file->path[lookup->length];
}

static struct file *file_new(const struct file_key *lookup)
{
	const struct pseudo_file *pseudo = pseudo_files;
	char path[PATH_MAX], name[4 * NAME_MAX + 1];
	struct file *file;
	const char *shown;
	size_t name_size;

	memcpy(path, lookup->path, lookup->length);
	path[lookup->length] = '\0';
	while (strncmp(path, pseudo->prefix, strlen(pseudo->prefix)))
		pseudo++;
	shown = pseudo->name ?: basename(path);
	text_escape(*shown ? shown : NAME_UNKNOWN, TEXT_NAME, name, sizeof(name));
	name_size = strlen(name) + 1;
	file = calloc(1, sizeof(*file) + lookup->length + 1 + name_size);
	if (!file)
		return NULL;
	memcpy(file->path, path, lookup->length);
	file->name = text_cast(memcpy(file->path + lookup->length + 1, name, name_size));
	file->kind = pseudo->kind;
	file->id = *lookup->id;
	file->handle = -1;
	return file;
}

/* On the clock of the records; 0 for a date in the future or before the boot. */
static uint64_t monotonic(struct statx_timestamp date)
{
	uint64_t now = now_ns();
	uint64_t age = clock_ns(CLOCK_REALTIME) - (date.tv_sec * NS_PER_SECOND + date.tv_nsec);

	return age < now ? now - age : 0;
}

/*
 * An inode's dates tell only of the last write, and there may have been others: what was mapped
 * before that write, and not checked in between, cannot be known.
 *
 * `cp -p` puts the modification time back and leaves only the change time as a trace. An unlink
 * sets that too but is no write, so it counts only while the file has a link.
 */
bool file_has_changed(struct file_version *version, int handle, int statx_flags)
{
	struct statx st = { 0 };
	uint64_t stamp, touched, written, now = now_ns();

	if (version->rewritten ||
	    statx(handle, "", AT_EMPTY_PATH | statx_flags, STATX_BASIC_STATS | STATX_BTIME, &st))
		return true;
	stamp = hash_bytes(&st.stx_mtime, sizeof(st.stx_mtime), st.stx_size) | 1;
	touched = st.stx_ctime.tv_sec * NS_PER_SECOND + st.stx_ctime.tv_nsec;
	version->state =
		(struct file_state){ st.stx_size,
				     st.stx_mtime.tv_sec * NS_PER_SECOND + st.stx_mtime.tv_nsec,
				     touched, st.stx_nlink };
	if (version->stamp &&
	    (stamp != version->stamp || (st.stx_nlink && touched != version->touched)))
		return true;
	version->checked = now;
	if (version->stamp)
		return false;
	version->stamp = stamp;
	version->touched = touched;
	written = MAX(monotonic(st.stx_mtime), monotonic(st.stx_btime));
	if (st.stx_nlink)
		written = MAX(written, monotonic(st.stx_ctime));
	if (written > version->mapped)
		version->rewritten = written;
	return version->rewritten;
}

/* Records come in batches, and one check does for a whole batch. */
bool file_is_outdated(struct file *file, uint64_t time)
{
	return file->version.stamp && time >= file->version.checked &&
	       (file->handle < 0 ||
		file_has_changed(&file->version, file->handle, AT_STATX_DONT_SYNC));
}

struct file *files_get(struct files *files, const char *path, const struct file_id *id,
		       struct root *root, uint64_t time)
{
	struct file_key lookup = { path, MIN(path_length(path), PATH_MAX - 1), id };
	uint64_t hash = hash_bytes(path, lookup.length, hash_bytes(id, sizeof(*id), 0));
	struct file *file = hashset_find(&files->set, hash, matches, &lookup);
	/* A record that was read late may be of the contents before a write. */
	bool older = file && (file->version.stamp || file->busy) && time < file->version.mapped;

	if (file && file_is_outdated(file, time))
		file->superseded = true;
	if (!file || file->superseded || older) {
		file = hashset_adopt(&files->set, hash, file_new(&lookup), free);
		if (!file)
			return NULL;
		file->root = root_get(root);
		file->version.mapped = time;
		file->superseded = older;
	}
	file->version.mapped = MIN(file->version.mapped, time);
	file->idle_since = 0;
	return file;
}

struct file *files_member(struct files *files, struct file *file, uint64_t offset)
{
	struct file_id id = file->id;
	struct file *last = file;
	size_t count = 0;

	for (; last->member; last = last->member, count++)
		if (last->member->id.member == offset)
			return last->member;
	id.member = offset;
	if (count < MAX_MEMBERS)
		last->member = files_get(files, file->path, &id, file->root, file->version.mapped);
	/* One that another list has would join the two. */
	if (last->member && (last->member->refs || last->member->member))
		last->member = NULL;
	if (!last->member)
		return file;
	last->member->refs++;
	return last->member;
}

/* Takes over @handle, and closes it if too many are held. -1 only drops the one that is held. */
static void files_hold(struct files *files, struct file *file, int handle)
{
	files->handles -= file->handle >= 0;
	close_fds(&file->handle, 1);
	if (files->handles >= files->max_handles)
		close_fds(&handle, 1);
	file->handle = handle;
	files->handles += handle >= 0;
}

void files_found(struct files *files, struct file *file, const struct file_version *version,
		 int handle)
{
	struct file *successor;

	file->version = *version;
	if (version->rewritten && !file->successor) {
		file->superseded = true;
		successor = files_get(files, file->path, &file->id, file->root, version->rewritten);
		if (successor) {
			if (!successor->refs++)
				successor->version =
					(struct file_version){ version->stamp, version->touched,
							       version->rewritten,
							       version->checked };
			file = file->successor = successor;
		}
	}
	if (handle >= 0)
		files_hold(files, file, handle);
}

static void file_free(void *item)
{
	struct file *file = item;

	close_fds(&file->handle, 1);
	root_put(file->root);
	free(file);
}

struct file_sweep {
	struct files *files;
	uint64_t time;
};

static bool keep_file(void *item, void *ctx)
{
	const struct file_sweep *sweep = ctx;
	struct files *files = sweep->files;
	struct file *file = item;

	/* Half of the handles are left for the programs that have yet to start. */
	if (files->handles > files->max_handles / 2)
		files_hold(files, file, -1);
	if (file->refs || (file->object && files->set.count < files->keep_sampled))
		return true;
	if (!file->idle_since)
		file->idle_since = sweep->time;
	if ((file->object || file->handle >= 0) && sweep->time - file->idle_since < IDLE_NS)
		return true;
	if (file->successor)
		file->successor->refs--;
	if (file->member)
		file->member->refs--;
	files_hold(files, file, -1);
	file_free(file);
	return false;
}

void files_settle(struct files *files, uint64_t time)
{
	struct file_sweep sweep = { files, time };

	hashset_filter(&files->set, keep_file, &sweep);
}

void files_clear(struct files *files)
{
	hashset_clear(&files->set, file_free);
	files->handles = 0;
}

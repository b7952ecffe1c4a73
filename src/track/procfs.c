// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/procfs.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/channel.h"
#include "util/sysfile.h"

#define FORKED_WITHOUT_EXEC 0x40 /* the kernel's PF_FORKNOEXEC */

bool procfs_is_ours(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

void procfs_each_process(void (*visit)(void *ctx, int32_t pid), void *ctx)
{
	DIR *dir = opendir("/proc");
	const struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		int32_t pid = (int32_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			visit(ctx, pid);
	}
	closedir(dir);
}

int32_t procfs_other_thread(int32_t pid)
{
	const struct dirent *entry;
	int32_t tid = 0;
	char path[32];
	struct stat st;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	/* The link count spares us the listing: it is two more than the number of threads. */
	dir = !stat(path, &st) && st.st_nlink > 3 ? opendir(path) : NULL;
	if (!dir)
		return 0;
	while ((!tid || tid == pid) && (entry = readdir(dir)))
		tid = (int32_t)strtol(entry->d_name, NULL, 10);
	closedir(dir);
	return tid == pid ? 0 : tid;
}

static bool take_number(char **at, int base, char separator, uint64_t *number)
{
	char *end;

	*number = strtoull(*at, &end, base);
	if (end == *at || (*end && *end != separator))
		return false;
	*at = end + (*end != '\0');
	return true;
}

int procfs_parse_mapping(char *line, struct sideband *record)
{
	struct sideband_mapping mapping = { 0 };
	uint64_t end, major, minor;
	char *at = line;

	line[strcspn(line, "\n")] = '\0';
	if (!take_number(&at, 16, '-', &mapping.start) || !take_number(&at, 16, ' ', &end) ||
	    end <= mapping.start || strnlen(at, 5) < 5)
		return -EINVAL;
	mapping.size = end - mapping.start;
	mapping.executable = at[2] == 'x';
	mapping.shared = at[3] == 's';
	at += 5;
	if (!take_number(&at, 16, ' ', &mapping.offset) || !take_number(&at, 16, ':', &major) ||
	    !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &mapping.inode))
		return -EINVAL;
	mapping.device = makedev(major, minor);
	at += strspn(at, " ");
	/* The one byte that the kernel escapes in these paths. */
	replace_escapes(at, "\\012", '\n');
	record->kind = SIDEBAND_MMAP;
	record->mapping = mapping;
	record->name = raw_of(*at ? at : "//anon");
	return 0;
}

static FILE *open_entry(int32_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

/* Paths in /proc start at our root. For a process in a chroot, this is the part to cut off. */
static size_t root_prefix(int32_t pid, char *prefix, size_t size)
{
	char path[64];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	length = readlink(path, prefix, size);
	return length > 1 ? length : 0;
}

bool path_is_memory(const char *path)
{
	return !*path || !strncmp(path, "//anon", 6) || !strncmp(path, "[anon", 5) ||
	       !strcmp(path, "/dev/zero") || strstr(path, " (deleted)");
}

/* A run of mappings without a gap that starts with the first page of a file. */
struct loaded_image {
	struct sideband_mapping head;
	uint64_t end;
	size_t copy_at; /* 1 more than where a mapping of mere memory that ends the run was put */
	struct sideband_mapping copy;
};

/*
 * Executable memory between two parts of one file is a copy of its code, as a loader leaves it for
 * the sake of huge pages. It is given as a mapping of the file, which has the same name as @next.
 */
static void follow_image(struct loaded_image *image, const struct sideband_mapping *next,
			 const char *name, struct buffer *out)
{
	bool adjoins = next->start == image->end;
	bool same = next->inode && next->inode == image->head.inode &&
		    next->device == image->head.device;

	if (adjoins && same && image->copy_at) {
		out->size = image->copy_at - 1;
		image->copy.offset = OFFSET_FROM_BASE | (image->copy.start - image->head.start);
		image->copy.inode = next->inode;
		image->copy.device = next->device;
		buffer_add(out, &image->copy, sizeof(image->copy));
		buffer_add(out, name, strlen(name) + 1);
	}
	if (adjoins && !same && !image->copy_at && next->executable && path_is_memory(name)) {
		image->copy_at = out->size + 1;
		image->copy = *next;
	} else if (adjoins && same) {
		image->copy_at = 0;
	} else {
		*image = (struct loaded_image){ *next };
		if (!next->inode || next->offset)
			return;
	}
	image->end = next->start + next->size;
}

int procfs_copy_mappings(int32_t pid, bool with_data, uint32_t *lines)
{
	char prefix[PATH_MAX], buffer[4096], *line = NULL;
	FILE *maps = open_entry(pid, "maps");
	struct buffer copy = { 0 };
	size_t capacity = 0, cut;
	struct loaded_image image = { 0 };
	struct sideband record;
	const char *name;
	int fd;

	if (!maps)
		return -errno;
	/* The default for /proc is 1 KiB, and each read takes the process's mmap lock. */
	setvbuf(maps, buffer, _IOFBF, sizeof(buffer));
	cut = root_prefix(pid, prefix, sizeof(prefix));
	while ((!lines || *lines) && getline(&line, &capacity, maps) > 0) {
		if (lines)
			--*lines;
		if (procfs_parse_mapping(line, &record))
			continue;
		name = raw_bytes(record.name);
		if (cut && !strncmp(name, prefix, cut) && name[cut] == '/')
			name += cut;
		follow_image(&image, &record.mapping, name, &copy);
		if (!with_data && !record.mapping.executable)
			continue;
		buffer_add(&copy, &record.mapping, sizeof(record.mapping));
		buffer_add(&copy, name, strlen(name) + 1);
	}
	free(line);
	fclose(maps);
	fd = copy.size && !copy.failed ? memfd_with(copy.bytes, copy.size) : -ESRCH;
	buffer_release(&copy);
	return fd;
}

bool procfs_next_mapping(struct mapping_reader *reader, struct sideband *record)
{
	*record = (struct sideband){ SIDEBAND_MMAP };
	if (!reader->file || !fread(&record->mapping, sizeof(record->mapping), 1, reader->file) ||
	    getdelim(&reader->name, &reader->capacity, '\0', reader->file) <= 0)
		return false;
	record->name = raw_of(reader->name);
	return true;
}

void procfs_end_mappings(struct mapping_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->name);
}

int procfs_identity(int32_t pid, int32_t *own_pid, uid_t *uid)
{
	FILE *status = open_entry(pid, "status");
	size_t capacity = 0;
	char *line = NULL;
	int err = -ESRCH;

	if (!status)
		return -errno;
	/* The last field of each is the one we want: the filesystem UID, the innermost PID. */
	while (err && getline(&line, &capacity, status) > 0) {
		const char *last = strrchr(line, '\t');

		if (last && !strncmp(line, "Uid:", 4)) {
			*uid = strtoul(last, NULL, 10);
		} else if (last && !strncmp(line, "NSpid:", 6)) {
			*own_pid = (int32_t)strtol(last, NULL, 10);
			err = 0;
		}
	}
	free(line);
	fclose(status);
	return err;
}

/* The field of /proc/PID/stat that proc(5) gives this @number, from 3 on; or 0. */
static uint64_t stat_field(int32_t pid, int number)
{
	char text[2048];
	const char *at =
		sysfile_read(text, sizeof(text), "/proc/%d/stat", pid) ? NULL : strrchr(text, ')');

	while (at && number-- > 2)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

int32_t procfs_forked_from(int32_t pid)
{
	enum { PARENT = 4, FLAGS = 9, STACK = 28 };
	int32_t parent =
		stat_field(pid, FLAGS) & FORKED_WITHOUT_EXEC ? (int32_t)stat_field(pid, PARENT) : 0;
	uint64_t stack = parent ? stat_field(pid, STACK) : 0;

	return stack && stack == stat_field(parent, STACK) ? parent : 0;
}

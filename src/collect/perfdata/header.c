// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/header.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"

#define MAGIC "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"
#define MAGIC_OLD "PERFFILE" /* before Linux 3.4; the layout is the same */
#define PIPE_HEADER_BYTES 16
#define FEATURE_BITS 256
#define FEATURE_DIRECTORY 24
#define MAX_SECTION_BYTES (64U << 20)
/* Some files of perf's own end in a few bytes of no section. No recording or dump is so short. */
#define MAX_STRAY_BYTES 64

struct file_header {
	char magic[PERFDATA_MAGIC_BYTES];
	uint64_t size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[FEATURE_BITS / 64]; /* absent from the oldest files */
};

/* A recording being opened. Standard input need not stand at the start of its file. */
struct data_file {
	const struct input_file *input;
	struct error *err;
	int fd;
	bool seekable;
	uint64_t base, size;
	uint64_t end; /* of the farthest part that the header leads to */
	struct file_header header;
};

bool perfdata_recognise(const void *head, size_t size)
{
	return size >= PERFDATA_MAGIC_BYTES &&
	       (!memcmp(head, MAGIC, PERFDATA_MAGIC_BYTES) ||
		!memcmp(head, MAGIC_SWAPPED, PERFDATA_MAGIC_BYTES) ||
		!memcmp(head, MAGIC_OLD, PERFDATA_MAGIC_BYTES));
}

int perfdata_fail(const struct input_file *input, int code, const char *damage, struct error *err)
{
	switch (code) {
	case -ENOMEM:
		return fail_memory(err);
	case -EBADMSG:
		return fail(err, code, "%s is damaged: %s; " DAMAGE_REMEDY, input->name, damage);
	case -ENODATA:
		return fail(err, code, "%s is cut off within its header; " DAMAGE_REMEDY,
			    input->name);
	case -E2BIG:
		return fail(
			err, code,
			"%s is damaged or past a limit (%u events, %u event ids, %u MiB a header section); record fewer events",
			input->name, MAX_EVENTS, MAX_EVENT_IDS, MAX_SECTION_BYTES >> 20);
	case -ENOBUFS:
		return fail(
			err, code,
			"%s is past the limit of %u MiB of process and mapping records in one round; record without --threads, or for less time",
			input->name, MAX_QUEUED_BYTES >> 20);
	case -EFBIG:
		return fail(
			err, code,
			"%s is damaged or past a limit of SPE (8 PMUs, 33 million context switches, 1 GiB of data in one piece from a pipe); record to a file, or for less time",
			input->name);
	default:
		return fail(err, code, "cannot read %s: %s", input->name, strerror(-code));
	}
}

static int file_fail(const struct data_file *file, int code, const char *damage)
{
	return code ? perfdata_fail(file->input, code, damage, file->err) : 0;
}

/* All of @size bytes, or -ENODATA. A pipe can only give those that come next. */
static int file_read(const struct data_file *file, uint64_t offset, void *buf, size_t size)
{
	if (file->seekable && (offset > file->size || size > file->size - offset))
		return -ENODATA;
	for (size_t done = 0; done < size;) {
		char *to = (char *)buf + done;
		ssize_t got = file->seekable ?
				      pread(file->fd, to, size - done, file->base + offset + done) :
				      read(file->fd, to, size - done);

		if (!got)
			return -ENODATA;
		if (got < 0 && errno != EINTR)
			return -errno;
		done += MAX(got, 0);
	}
	return 0;
}

/* Counts @section as part of the recording. False if the file does not hold all of it. */
static bool file_claim(struct data_file *file, struct section section)
{
	if (section.offset > file->size || section.size > file->size - section.offset)
		return false;
	file->end = MAX(file->end, section.offset + section.size);
	return true;
}

/* The caller frees *@bytes whatever the result. */
static int file_load(struct data_file *file, struct section section, char **bytes)
{
	*bytes = NULL;
	if (section.size > MAX_SECTION_BYTES)
		return -E2BIG;
	if (!file_claim(file, section))
		return -ENODATA;
	*bytes = malloc(section.size + 1);
	return *bytes ? file_read(file, section.offset, *bytes, section.size) : -ENOMEM;
}

static void file_attach(struct data_file *file, int fd, size_t already_read)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	file->fd = fd;
	file->seekable = !fstat(fd, &status) && S_ISREG(status.st_mode) &&
			 position >= (off_t)already_read && position <= status.st_size;
	file->base = file->seekable ? position - already_read : 0;
	file->size = file->seekable ? status.st_size - file->base : 0;
}

static int copy_rest(const struct data_file *file, FILE *copy)
{
	char buf[MAX_RECORD_BYTES];
	ssize_t got = PIPE_HEADER_BYTES;

	memcpy(buf, &file->header, got);
	for (; got; got = TEMP_FAILURE_RETRY(read(file->fd, buf, sizeof(buf))))
		if (got < 0 || !fwrite(buf, got, 1, copy))
			return -errno;
	return fflush(copy) ? -errno : 0;
}

/* The file form has names and build ids behind its data, and a pipe cannot look ahead to them. */
static int spool(struct file_layout *layout, struct data_file *file)
{
	const char *folder = secure_getenv("TMPDIR") ?: "/tmp";
	char path[PATH_MAX];
	FILE *copy = NULL;
	int result;

	snprintf(path, sizeof(path), "%s/memlens.XXXXXX", folder);
	layout->own_fd = mkostemp(path, O_CLOEXEC);
	if (layout->own_fd >= 0) {
		copy = fopen(path, "we");
		result = -errno;
		unlink(path);
	} else {
		result = -errno;
	}
	if (copy) {
		result = copy_rest(file, copy);
		fclose(copy);
	}
	if (result)
		return fail(
			file->err, result,
			"cannot copy %s to %s: %s; name the file instead of piping it, or set TMPDIR",
			file->input->name, folder, strerror(-result));
	file_attach(file, layout->own_fd, 0);
	return 0;
}

static int add_extent(struct file_layout *layout, const struct data_file *file, uint64_t offset,
		      uint64_t size)
{
	if (array_reserve(&layout->extents, &layout->capacity, layout->count + 1,
			  sizeof(*layout->extents)))
		return fail_memory(file->err);
	layout->extents[layout->count++] =
		(struct extent){ file->fd, file->seekable, file->base + offset, size };
	if (file->size > offset)
		layout->data_size += MIN(size, file->size - offset);
	return 0;
}

static int read_attr(struct data_file *file, const char *entry, struct events *events)
{
	size_t attr_size = file->header.attr_size - sizeof(struct section);
	struct section where;
	char *ids;
	int result;

	memcpy(&where, entry + attr_size, sizeof(where));
	result = file_load(file, where, &ids);
	if (!result)
		result = events_add(events, entry, attr_size, (struct cursor){ ids, where.size });
	free(ids);
	return result;
}

static int read_attrs(struct data_file *file, struct events *events)
{
	const struct file_header *header = &file->header;
	char *table;
	int result;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    !header->attrs.size || header->attrs.size % header->attr_size)
		return file_fail(file, -EBADMSG, "its table of events has an impossible size");
	result = file_load(file, header->attrs, &table);
	for (size_t at = 0; !result && at < header->attrs.size; at += header->attr_size)
		result = read_attr(file, table + at, events);
	free(table);
	return file_fail(file, result, "");
}

/* Only old files fill this section, and no sample depends on it. */
static void read_event_types(struct data_file *file, struct metadata *metadata)
{
	struct section where = file->header.event_types;
	char *types = NULL;

	if (where.size && !file_load(file, where, &types))
		metadata_event_types(metadata, (struct cursor){ types, where.size });
	free(types);
}

static bool has_feature(const struct data_file *file, unsigned int feature)
{
	return file->header.features[feature / 64] >> (feature % 64) & 1;
}

static int read_feature(struct data_file *file, unsigned int feature, uint64_t entry_offset,
			struct metadata *metadata)
{
	struct section where;
	char *bytes;
	int result = file_read(file, entry_offset, &where, sizeof(where));

	if (result)
		return result;
	if (!file_claim(file, where))
		return -ENODATA;
	if (!metadata_wants_feature(feature))
		return 0;
	result = file_load(file, where, &bytes);
	if (!result)
		result = metadata_feature(metadata, feature, (struct cursor){ bytes, where.size });
	free(bytes);
	return result;
}

/* Right behind the data is a table with one entry for each feature that the header announces. */
static int read_features(struct file_layout *layout, struct data_file *file,
			 struct metadata *metadata)
{
	uint64_t entry_offset = file->header.data.offset + file->header.data.size;

	for (unsigned int feature = 0; feature < FEATURE_BITS; feature++) {
		int result;

		if (!has_feature(file, feature))
			continue;
		result = read_feature(file, feature, entry_offset, metadata);
		if (result == -ENODATA)
			layout->cut = true;
		else if (result)
			return file_fail(file, result, "its list of build ids is garbled");
		entry_offset += sizeof(struct section);
	}
	return 0;
}

static int open_file_form(struct file_layout *layout, struct data_file *file,
			  struct metadata *metadata)
{
	struct file_header *header = &file->header;
	int result;

	if (header->size < offsetof(struct file_header, features) ||
	    header->size > MAX_RECORD_BYTES)
		return file_fail(file, -EBADMSG, "its header has an impossible size");
	result = file->seekable ? 0 : spool(layout, file);
	if (result)
		return result;
	result = file_read(file, 0, header, MIN(header->size, sizeof(*header)));
	if (result)
		return file_fail(file, result, "");
	if (header->data.offset < header->size ||
	    (header->data.offset | header->data.size) > INT64_MAX / 4)
		return file_fail(file, -EBADMSG, "its header puts the data in an impossible place");
	result = read_attrs(file, &metadata->events);
	read_event_types(file, metadata);
	layout->unfinished = !header->data.size;
	if (!result && !layout->unfinished)
		result = read_features(layout, file, metadata);
	if (file_claim(file, header->data) && !layout->unfinished && !layout->cut &&
	    file->size - file->end > MAX_STRAY_BYTES)
		layout->excess_at = file->end;
	return result ?:
			add_extent(layout, file, header->data.offset,
				   header->data.size ?: SIZE_UNKNOWN);
}

/* The old magic is a string, the same in both byte orders, but the header's size tells. */
static int check_magic(const struct data_file *file)
{
	if (!perfdata_recognise(file->header.magic, PERFDATA_MAGIC_BYTES))
		return fail(file->err, -ENOTSUP, "%s is not in the perf.data format",
			    file->input->name);
	if (!memcmp(file->header.magic, MAGIC_SWAPPED, PERFDATA_MAGIC_BYTES) ||
	    (file->header.size && __builtin_bswap64(file->header.size) <= sizeof(file->header)))
		return fail(
			file->err, -ENOTSUP,
			"%s has the other byte order (big-endian), which memlens does not read; use perf report",
			file->input->name);
	return 0;
}

static int open_file(struct file_layout *layout, struct data_file *file, size_t head_size,
		     struct metadata *metadata)
{
	int result = file_read(file, head_size, (char *)&file->header + head_size,
			       PIPE_HEADER_BYTES - head_size);

	result = file_fail(file, result, "") ?: check_magic(file);
	if (result)
		return result;
	if (file->header.size == PIPE_HEADER_BYTES)
		return add_extent(layout, file, PIPE_HEADER_BYTES, SIZE_UNKNOWN);
	return open_file_form(layout, file, metadata);
}

/* Each of perf's threads wrote bare records to a file of its own. */
static int open_thread_files(struct file_layout *layout, struct data_file *file)
{
	for (unsigned int thread = 0;; thread++) {
		char name[32];
		int fd, result;

		snprintf(name, sizeof(name), "data.%u", thread);
		fd = openat(file->input->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			return errno == ENOENT ? 0 : file_fail(file, -errno, "");
		file_attach(file, fd, 0);
		result = file->seekable ? add_extent(layout, file, 0, SIZE_UNKNOWN) :
					  file_fail(file, -EBADMSG, "a part is no regular file");
		if (result) {
			close(fd);
			return result;
		}
	}
}

static int open_directory(struct file_layout *layout, struct data_file *file,
			  struct metadata *metadata)
{
	layout->own_fd = openat(file->input->fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (layout->own_fd < 0 && errno != ENOENT)
		return file_fail(file, -errno, "");
	file_attach(file, layout->own_fd, 0);
	if (!file->seekable)
		return fail(
			file->err, -EISDIR,
			"%s is a directory, and not one that perf record wrote; name the files in it",
			file->input->name);
	return open_file(layout, file, 0, metadata) ?: open_thread_files(layout, file);
}

int layout_open(struct file_layout *layout, const struct input_file *input,
		struct metadata *metadata, struct error *err)
{
	struct data_file file = { .input = input, .err = err };
	size_t head_size = MIN(input->head_size, PIPE_HEADER_BYTES);
	struct stat status;
	int result;

	*layout = (struct file_layout){ .own_fd = -1 };
	if (!fstat(input->fd, &status) && S_ISDIR(status.st_mode))
		return open_directory(layout, &file, metadata);
	if (head_size)
		memcpy(&file.header, input->head, head_size);
	file_attach(&file, input->fd, head_size);
	result = open_file(layout, &file, head_size, metadata);
	if (!result && has_feature(&file, FEATURE_DIRECTORY))
		return fail(
			err, -EINVAL,
			"%s is one part of what perf record --threads wrote; name its directory",
			input->name);
	return result;
}

void layout_close(struct file_layout *layout)
{
	for (size_t i = 1; i < layout->count; i++)
		close(layout->extents[i].fd);
	if (layout->own_fd >= 0)
		close(layout->own_fd);
	free(layout->extents);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/reader.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "log/foreign.h"
#include "log/gunzip.h"
#include "log/gzip.h"

#define CHUNK_BYTES (64U << 10)
#define HELD_BYTES 512	  /* of UTF-16, until what follows shows that they are */
#define SKIPPED_LIMITS 16 /* a pipe or a device may never end its line */

struct line_reader {
	int fd;
	struct gunzip *gunzip;
	iconv_t from_utf16; /* NULL for UTF-8 */
	bool started, ended, finite;
	struct buffer text;
	size_t start, searched;
	size_t limit;	  /* of the current line; 0 while it is short */
	size_t skippable; /* while a line is skipped: how much more of it may be */
	size_t chunk_size;
	char chunk[CHUNK_BYTES]; /* read, but not yet moved to .text */
};

size_t line_limit(struct text_line start)
{
	struct rlimit data = { RLIM_INFINITY }, space = data;
	size_t memory;

	if (!line_find(start, OUR_START))
		return MAX_LINE_BYTES;
	memory = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	getrlimit(RLIMIT_DATA, &data);
	getrlimit(RLIMIT_AS, &space);
	return MAX(MIN(memory, MIN(data.rlim_cur, space.rlim_cur)) / 4, MAX_LINE_BYTES);
}

int line_reader_new(const struct input_file *input, struct workers *workers,
		    struct line_reader **out)
{
	struct line_reader *reader = calloc(1, sizeof(*reader));
	struct stat status;

	if (!reader)
		return -ENOMEM;
	reader->fd = input->fd;
	reader->finite = !fstat(input->fd, &status) && S_ISREG(status.st_mode);
	if (!gzip_recognise(input->head, input->head_size)) {
		reader->chunk_size = input->head_size;
		memcpy(reader->chunk, input->head, input->head_size);
	} else if (gunzip_new(input, workers, &reader->gunzip)) {
		free(reader);
		return -ENOMEM;
	}
	*out = reader;
	return 0;
}

void line_reader_free(struct line_reader *reader)
{
	if (!reader)
		return;
	if (reader->from_utf16)
		iconv_close(reader->from_utf16);
	gunzip_free(reader->gunzip);
	buffer_release(&reader->text);
	free(reader);
}

bool line_reader_met_damage(const struct line_reader *reader)
{
	return reader->gunzip && gunzip_met_damage(reader->gunzip);
}

static int read_chunk(struct line_reader *reader)
{
	char *to = reader->chunk + reader->chunk_size;
	size_t room = CHUNK_BYTES - reader->chunk_size;
	ssize_t got = reader->gunzip ? gunzip_read(reader->gunzip, to, room) :
				       TEMP_FAILURE_RETRY(read(reader->fd, to, room));
	iconv_t converter;

	if (got < 0)
		return reader->gunzip ? got : -errno;
	reader->chunk_size += got;
	reader->ended = !got;
	if (reader->started)
		return 0;
	reader->started = true;
	if (memcmp(reader->chunk, "\xff\xfe", 2) && memcmp(reader->chunk, "\xfe\xff", 2))
		return 0;
	converter = iconv_open("UTF-8", "UTF-16");
	if (converter == (iconv_t)-1)
		return -errno;
	reader->from_utf16 = converter;
	return 0;
}

static void copy_chunk(struct line_reader *reader)
{
	buffer_add(&reader->text, reader->chunk, reader->chunk_size);
	reader->chunk_size = 0;
}

/* Where something that was appended to UTF-16 begins, or NULL. It would pass for Chinese. */
static const char *find_appended(struct text_line chunk)
{
	const char *plain = line_find(chunk, LOG_FORMAT);
	size_t size = plain ? (size_t)(plain - chunk.text) : chunk.size;

	for (size_t at = 2; at < size; at += 2) {
		struct text_line rest = { chunk.text + at, chunk.size - at };

		/* Behind a line end in either byte order, and not more UTF-16. */
		if ((!memcmp(rest.text - 2, "\n", 2) || !memcmp(rest.text - 2, "\0\n", 2)) &&
		    foreign_start(rest) &&
		    !memmem(rest.text, MIN(rest.size, MAGIC_SPAN), "\xff\xfe{", 3))
			return rest.text;
	}
	/* A log in UTF-8 begins behind the last NUL. */
	while (plain && plain > chunk.text && plain[-1])
		plain--;
	return plain;
}

static int convert_chunk(struct line_reader *reader)
{
	char *from = reader->chunk, *to = reader->text.bytes + reader->text.size;
	const char *plain = find_appended((struct text_line){ from, reader->chunk_size });
	size_t room = 2 * reader->chunk_size, size = reader->chunk_size;

	if (plain)
		size = plain - from;
	else if (!reader->ended)
		size -= MIN(size, HELD_BYTES);
	if (iconv(reader->from_utf16, &from, &size, &to, &room) == (size_t)-1 && errno != EINVAL)
		return -errno;
	reader->chunk_size -= from - reader->chunk;
	memmove(reader->chunk, from, reader->chunk_size);
	reader->text.size = to - reader->text.bytes;
	if (plain) {
		iconv_close(reader->from_utf16);
		reader->from_utf16 = NULL;
		copy_chunk(reader);
	}
	return 0;
}

static int refill(struct line_reader *reader)
{
	int result = read_chunk(reader);

	if (result)
		return result;
	buffer_drop(&reader->text, reader->start);
	reader->start = 0;
	reader->searched = reader->text.size;
	/* UTF-16 may grow by half. */
	if (!buffer_reserve(&reader->text, 2 * reader->chunk_size))
		return -ENOMEM;
	if (reader->from_utf16)
		return convert_chunk(reader);
	copy_chunk(reader);
	return 0;
}

/* The end of the line that starts at .start, or NULL if more must be read. */
static const char *find_end(struct line_reader *reader)
{
	/* Truncating a file under a writer that does not append leaves a hole of any size. */
	while (reader->finite && !reader->gunzip && reader->start < reader->text.size &&
	       !reader->text.bytes[reader->start])
		reader->start++;
	reader->searched = MAX(reader->searched, reader->start);
	if (reader->start == reader->text.size)
		return NULL;
	return memchr(reader->text.bytes + reader->searched, '\n', reader->text.size - reader->searched) ?:
		       (reader->ended ? reader->text.bytes + reader->text.size : NULL);
}

static struct text_line unread(const struct line_reader *reader)
{
	return (struct text_line){ reader->text.bytes + reader->start,
				   reader->text.size - reader->start };
}

/* Goes to the next line, or to a dump that a restarted writer put on this one. */
static int skip_line(struct line_reader *reader)
{
	while (reader->skippable) {
		struct text_line left = unread(reader);
		const char *end = memchr(left.text, '\n', left.size), *dump;
		size_t passed = left.size - (reader->ended ? 0 : MIN(left.size, strlen(OUR_START)));
		int result;

		left.size = end ? (size_t)(end - left.text) : left.size;
		dump = line_find(left, OUR_START);
		if (dump || end || reader->ended) {
			reader->start += dump ? (size_t)(dump - left.text) : left.size + !!end;
			reader->searched = reader->skippable = 0;
			return 0;
		}
		if (passed >= reader->skippable)
			return -EFBIG;
		reader->start += passed;
		reader->skippable -= passed;
		result = refill(reader);
		if (result)
			return result;
	}
	return 0;
}

static int grow_line(struct line_reader *reader)
{
	size_t size = reader->text.size - reader->start;

	if (!reader->limit && size > MAX_LINE_BYTES)
		reader->limit = line_limit(unread(reader));
	if (!reader->limit || size <= reader->limit)
		return refill(reader);
	reader->skippable = reader->finite ? SIZE_MAX : SKIPPED_LIMITS * reader->limit;
	reader->start = reader->text.size - strlen(OUR_START);
	return -E2BIG;
}

int line_reader_next(struct line_reader *reader, struct text_line *line)
{
	int result = skip_line(reader);
	const char *end = NULL;

	reader->limit = 0;
	while (!result && !(end = find_end(reader))) {
		if (reader->ended)
			return 0;
		result = grow_line(reader);
	}
	if (result)
		return result;
	line->text = reader->text.bytes + reader->start;
	line->size = end - line->text;
	reader->start = MIN(reader->start + line->size + 1, reader->text.size);
	while (line->size && line->text[line->size - 1] == '\r')
		line->size--;
	return 1;
}

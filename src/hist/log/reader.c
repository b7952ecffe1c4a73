// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hist/log/reader.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hist/log/gunzip.h"
#include "util/array.h"

#define CHUNK_BYTES (64U << 10)

struct line_reader {
	int fd;
	struct gunzip *gunzip;
	iconv_t from_utf16; /* NULL for UTF-8 */
	bool started, ended, finite;
	char *text;
	size_t start, searched, end, capacity;
	size_t chunk_size;
	char chunk[CHUNK_BYTES]; /* read, but not yet moved to .text */
};

int line_reader_new(int fd, const void *head, size_t head_size, struct line_reader **out)
{
	struct line_reader *reader = calloc(1, sizeof(*reader));
	struct stat status;

	if (!reader)
		return -ENOMEM;
	reader->fd = fd;
	if (!gunzip_recognise(head, head_size)) {
		reader->finite = !fstat(fd, &status) && S_ISREG(status.st_mode);
		reader->chunk_size = head_size;
		memcpy(reader->chunk, head, head_size);
	} else if (gunzip_new(fd, head, head_size, &reader->gunzip)) {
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
	free(reader->text);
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

/* Half a character may be left over for the next chunk. */
static int convert_chunk(struct line_reader *reader)
{
	char *from = reader->chunk, *to = reader->text + reader->end;
	size_t room = reader->capacity - reader->end;

	if (iconv(reader->from_utf16, &from, &reader->chunk_size, &to, &room) == (size_t)-1 &&
	    errno != EINVAL)
		return -errno;
	memmove(reader->chunk, from, reader->chunk_size);
	reader->end = to - reader->text;
	return 0;
}

static int refill(struct line_reader *reader)
{
	int result = read_chunk(reader);

	if (result)
		return result;
	if (reader->start) {
		memmove(reader->text, reader->text + reader->start, reader->end - reader->start);
		reader->end -= reader->start;
		reader->start = 0;
	}
	reader->searched = reader->end;
	/* UTF-16 may grow by half. */
	if (array_reserve(&reader->text, &reader->capacity,
			  reader->end + 2 * reader->chunk_size + 1, 1))
		return -ENOMEM;
	if (reader->from_utf16)
		return convert_chunk(reader);
	memcpy(reader->text + reader->end, reader->chunk, reader->chunk_size);
	reader->end += reader->chunk_size;
	reader->chunk_size = 0;
	return 0;
}

/* The end of the line that starts at .start, or NULL if more must be read. */
static const char *find_end(struct line_reader *reader)
{
	/* Truncating a file under a writer that does not append leaves a hole of any size. */
	while (reader->finite && reader->start < reader->end && !reader->text[reader->start])
		reader->start++;
	reader->searched = MAX(reader->searched, reader->start);
	if (reader->start == reader->end)
		return NULL;
	return memchr(reader->text + reader->searched, '\n', reader->end - reader->searched) ?:
		       (reader->ended ? reader->text + reader->end : NULL);
}

int line_reader_next(struct line_reader *reader, struct text_line *line)
{
	const char *end;

	while (!(end = find_end(reader))) {
		int result;

		if (reader->ended)
			return 0;
		result = reader->end - reader->start > MAX_LINE_BYTES ? -E2BIG : refill(reader);
		if (result)
			return result;
	}
	line->text = reader->text + reader->start;
	line->size = end - line->text;
	reader->start = MIN(reader->start + line->size + 1, reader->end);
	while (line->size && line->text[line->size - 1] == '\r')
		line->size--;
	return line->size > MAX_LINE_BYTES ? -E2BIG : 1;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/buffer.h"

#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/array.h"

char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (more < buffer->capacity - buffer->size ||
	    !array_reserve(&buffer->bytes, &buffer->capacity, buffer->size + more + 1, 1))
		return buffer->bytes + buffer->size;
	buffer->failed = true;
	return NULL;
}

int buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	char *end = buffer_reserve(buffer, size);

	if (!end)
		return -ENOMEM;
	if (size)
		memcpy(end, bytes, size);
	end[size] = '\0';
	buffer->size += size;
	return 0;
}

int buffer_add_string(struct buffer *buffer, const char *string)
{
	return buffer_add(buffer, string, strlen(string));
}

int buffer_add_number(struct buffer *buffer, uint64_t number, unsigned int base)
{
	char digits[20], *end = digits + sizeof(digits), *at = end;

	do
		*--at = "0123456789abcdef"[number % base];
	while (number /= base);
	if (base == 16) {
		*--at = 'x';
		*--at = '0';
	}
	return buffer_add(buffer, at, end - at);
}

ssize_t buffer_read(struct buffer *buffer, int fd, size_t size)
{
	char *end = buffer_reserve(buffer, size);
	ssize_t got = end ? TEMP_FAILURE_RETRY(read(fd, end, size)) : -1;

	if (got < 0)
		return end ? -errno : -ENOMEM;
	end[got] = '\0';
	buffer->size += got;
	return got;
}

void buffer_drop(struct buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (size)
		memmove(buffer->bytes, buffer->bytes + size, buffer->size + 1);
}

static ssize_t write_stream(void *buffer, const char *bytes, size_t size)
{
	return buffer_add(buffer, bytes, size) ? 0 : (ssize_t)size;
}

FILE *buffer_open(struct buffer *buffer)
{
	FILE *stream = fopencookie(buffer, "w", (cookie_io_functions_t){ .write = write_stream });

	/* It belongs to one thread, and JSON comes in pieces of a few bytes. */
	if (stream)
		__fsetlocking(stream, FSETLOCKING_BYCALLER);
	return stream;
}

void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

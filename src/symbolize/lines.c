// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/lines.h"

#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns the bytes of @text that it used, or -errno. */
static ssize_t split(struct line_reader *reader, char *text, size_t size)
{
	char *line = text, *end;

	for (; (end = memchr(line, '\n', text + size - line)); line = end + 1) {
		int ret;

		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		if (!reader->offset && !strncmp(line, BYTE_ORDER_MARK, 3))
			line += 3;
		ret = reader->skipping ? 0 : reader->take(reader->ctx, line);
		if (ret)
			return ret;
		reader->skipping = false;
	}
	if (line > text || size < MAX_LINE)
		return line - text;
	reader->skipping = true;
	return size;
}

/* No byte is read twice in a call: /proc/kallsyms would start over for each step back. */
int lines_read(struct line_reader *reader, int fd, uint64_t max_bytes)
{
	uint64_t end = reader->offset + max_bytes;
	char text[MAX_LINE];
	size_t filled = 0;

	while (reader->offset < end) {
		ssize_t got =
			pread(fd, text + filled, sizeof(text) - filled, reader->offset + filled);
		ssize_t used;

		if (got <= 0)
			return got ? -errno : 0;
		filled += got;
		used = split(reader, text, filled);
		if (used < 0)
			return (int)used;
		reader->offset += used;
		filled -= used;
		memmove(text, text + used, filled);
	}
	return 0;
}

bool lines_take_hex(char **text, uint64_t *number)
{
	char *first = *text + ((*text)[0] == '0' && ((*text)[1] | 0x20) == 'x' ? 2 : 0), *at;
	uint64_t value = 0;

	for (at = first; !(value >> 60); at++) {
		unsigned int digit = *at - '0', letter = (*at | 0x20) - 'a';

		if (digit > 9 && letter > 5)
			break;
		value = value << 4 | (digit > 9 ? letter + 10 : digit);
	}
	if (at == first || (*at != ' ' && *at != '\t'))
		return false;
	while (*at == ' ' || *at == '\t')
		at++;
	*text = at;
	*number = value;
	return true;
}

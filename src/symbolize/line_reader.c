// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/line_reader.h"

#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define USUAL_LINE 1024

/* No byte is read twice: /proc/kallsyms would start over for each step back. */
int lines_read(int fd, uint64_t start, uint64_t end, int (*take)(void *ctx, char *line), void *ctx)
{
	/* The byte before @start tells whether a line starts there. */
	bool skipping = start;
	uint64_t offset = start - skipping;
	char text[MAX_LINE];
	size_t filled = 0;

	while (offset < end) {
		ssize_t got = pread(fd, text + filled,
				    MIN(sizeof(text) - filled, end - offset + USUAL_LINE),
				    offset + filled);
		char *line = text, *stop;

		if (got <= 0)
			return got ? -errno : 0;
		for (filled += got; offset < end && (stop = memchr(line, '\n', filled));) {
			size_t size = stop + 1 - line;
			int ret;

			stop[stop > line && stop[-1] == '\r' ? -1 : 0] = '\0';
			if (!offset && !strncmp(line, BYTE_ORDER_MARK, 3))
				line += 3;
			ret = skipping ? 0 : take(ctx, line);
			if (ret)
				return ret;
			skipping = false;
			line = stop + 1;
			offset += size;
			filled -= size;
		}
		if (filled == sizeof(text)) {
			skipping = true;
			offset += filled;
			filled = 0;
		}
		memmove(text, line, filled);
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

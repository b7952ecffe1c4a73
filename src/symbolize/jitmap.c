// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/jitmap.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/lines.h"
#include "util/text.h"

#define MAX_FILE_BYTES (256 << 20)
#define REFRESH_BYTES (4 << 20)
#define MAX_JIT_NAME 1024
#define RANGE_OVERHEAD 48 /* a node of the tree, and malloc's own */
#define MARK_BYTES 128

struct range {
	uint64_t start, end;
	char name[];
};

struct jitmap {
	int fd;
	struct line_reader reader;
	void *tree; /* of ranges that do not overlap */
	size_t memory, max_memory;
	bool changed;
	/* The first and the last bytes that were read, to notice a file that was written anew. */
	char marks[2][MARK_BYTES];
};

/* Ranges that overlap are equal, so a search finds any that is in the way. */
static int compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static size_t cost_of(const char *name)
{
	return sizeof(struct range) + strlen(name) + 1 + RANGE_OVERHEAD;
}

static struct range *find(const struct jitmap *jitmap, uint64_t start, uint64_t end)
{
	struct range key = { start, end }, **found = tfind(&key, &jitmap->tree, compare);

	return found ? *found : NULL;
}

/* Without room the range stays unnamed. */
static void add(struct jitmap *jitmap, uint64_t start, uint64_t end, const char *name)
{
	struct range *range;

	if (jitmap->memory + cost_of(name) > jitmap->max_memory)
		return;
	range = malloc(sizeof(*range) + strlen(name) + 1);
	if (!range)
		return;
	range->start = start;
	range->end = end;
	memcpy(range->name, name, strlen(name) + 1);
	if (tsearch(range, &jitmap->tree, compare))
		jitmap->memory += cost_of(name);
	else
		free(range);
}

static void erase(struct jitmap *jitmap, uint64_t start, uint64_t end)
{
	struct range *old;

	while ((old = find(jitmap, start, end))) {
		uint64_t old_end = old->end;

		if (old->start < start) {
			old->end = start;
			if (old_end > end)
				add(jitmap, end, old_end, old->name);
		} else if (old_end > end) {
			old->start = end;
		} else {
			tdelete(old, &jitmap->tree, compare);
			jitmap->memory -= cost_of(old->name);
			free(old);
		}
	}
}

static int take_line(void *ctx, char *line)
{
	struct jitmap *jitmap = ctx;
	char name[MAX_JIT_NAME];
	uint64_t start, size;

	line += strspn(line, " \t");
	if (!lines_take_hex(&line, &start) || !lines_take_hex(&line, &size) || !*line ||
	    start + size <= start)
		return 0;
	for (char *last = line + strlen(line) - 1; *last == ' ' || *last == '\t'; last--)
		*last = '\0';
	erase(jitmap, start, start + size);
	add(jitmap, start, start + size, text_escape(line, TEXT_NAME, name, sizeof(name)));
	jitmap->changed = true;
	return 0;
}

static void start_over(struct jitmap *jitmap)
{
	jitmap->changed |= jitmap->tree != NULL;
	tdestroy(jitmap->tree, free);
	jitmap->tree = NULL;
	jitmap->memory = sizeof(*jitmap);
	jitmap->reader = (struct line_reader){ .take = take_line, .ctx = jitmap };
	memset(jitmap->marks, 0, sizeof(jitmap->marks));
}

int jitmap_new(int fd, size_t max_memory, struct jitmap **out)
{
	struct jitmap *jitmap = calloc(1, sizeof(*jitmap));

	if (!jitmap) {
		close(fd);
		return -ENOMEM;
	}
	jitmap->fd = fd;
	jitmap->max_memory = max_memory;
	start_over(jitmap);
	jitmap_refresh(jitmap);
	*out = jitmap;
	return 0;
}

void jitmap_free(struct jitmap *jitmap)
{
	if (!jitmap)
		return;
	tdestroy(jitmap->tree, free);
	close(jitmap->fd);
	free(jitmap);
}

size_t jitmap_memory(const struct jitmap *jitmap)
{
	return jitmap->memory;
}

static bool read_marks(const struct jitmap *jitmap, char marks[2][MARK_BYTES])
{
	ssize_t size = MIN(jitmap->reader.offset, MARK_BYTES);

	memset(marks, 0, sizeof(jitmap->marks));
	return pread(jitmap->fd, marks[0], size, 0) == size &&
	       pread(jitmap->fd, marks[1], size, jitmap->reader.offset - size) == size;
}

bool jitmap_refresh(struct jitmap *jitmap)
{
	char marks[2][MARK_BYTES];
	struct stat status;

	jitmap->changed = false;
	/* Lines that are never read may replace any name, so none can be trusted. */
	if (fstat(jitmap->fd, &status) || status.st_size > MAX_FILE_BYTES) {
		start_over(jitmap);
		return jitmap->changed;
	}
	if (!read_marks(jitmap, marks) || memcmp(marks, jitmap->marks, sizeof(marks)))
		start_over(jitmap);
	if ((uint64_t)status.st_size > jitmap->reader.offset &&
	    (lines_read(&jitmap->reader, jitmap->fd, REFRESH_BYTES) ||
	     !read_marks(jitmap, jitmap->marks)))
		start_over(jitmap);
	return jitmap->changed;
}

int jitmap_symbol(struct jitmap *jitmap, uint64_t address, struct symbol *symbol)
{
	const struct range *range =
		address < UINT64_MAX ? find(jitmap, address, address + 1) : NULL;

	if (!range)
		return -ENOENT;
	*symbol = (struct symbol){ range->name, NULL, range->start, range->end, .solid = true };
	return 0;
}

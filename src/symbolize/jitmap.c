// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A map may list millions of functions, of which samples hit few, so names stay in the file. A
 * look-up reads it in chunks from the end, since later lines win. Reading a chunk notes which
 * granules of the address space its lines touch, so that later look-ups can pass it by.
 */
#include "symbolize/jitmap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/lines.h"
#include "util/array.h"
#include "util/text.h"

#define MAX_FILE_BYTES (256 << 20)
#define CHUNK_BYTES (64 << 10)
#define GRANULE_BYTES (64ULL << 10)
#define FILTER_BITS 512
#define CACHED_RANGES 64
#define MAX_JIT_NAME 1024
#define MARK_BYTES 128

/* A bit for each granule, modulo FILTER_BITS. That of a chunk not yet read has all set. */
struct granule_filter {
	uint64_t words[FILTER_BITS / 64];
};

struct jit_range {
	uint64_t start, end;
	char *name; /* NULL where no line covers the range */
};

struct jitmap {
	int fd;
	uint64_t size;
	struct timespec changed;
	char marks[2][MARK_BYTES];	/* the first and the last bytes */
	struct granule_filter *filters; /* one for each chunk */
	size_t capacity;
	struct jit_range cache[CACHED_RANGES];
	size_t lookups;
};

struct chunk_scan {
	uint64_t address;
	uint64_t start, end; /* around @address: its last line, less what later lines overlap */
	struct granule_filter filter;
	char name[MAX_JIT_NAME];
};

static void filter_add(struct granule_filter *filter, uint64_t start, uint64_t end)
{
	uint64_t first = start / GRANULE_BYTES, last = (end - 1) / GRANULE_BYTES;

	if (last - first >= FILTER_BITS / 8)
		memset(filter, 0xff, sizeof(*filter));
	else
		for (uint64_t n = first; n <= last; n++)
			filter->words[n % FILTER_BITS / 64] |= 1ULL << n % 64;
}

static bool filters_meet(const struct granule_filter *a, const struct granule_filter *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->words); i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

static int take_line(void *ctx, char *line)
{
	struct chunk_scan *scan = ctx;
	uint64_t start, size;

	while (*line == ' ' || *line == '\t')
		line++;
	if (!lines_take_hex(&line, &start) || !lines_take_hex(&line, &size) || !*line ||
	    start + size <= start)
		return 0;
	filter_add(&scan->filter, start, start + size);
	if (start > scan->address) {
		scan->end = MIN(scan->end, start);
	} else if (start + size <= scan->address) {
		scan->start = MAX(scan->start, start + size);
	} else {
		for (char *last = line + strlen(line) - 1; *last == ' ' || *last == '\t'; last--)
			*last = '\0';
		text_escape(line, TEXT_NAME, scan->name, sizeof(scan->name));
		scan->start = start;
		scan->end = start + size;
	}
	return 0;
}

/* Narrows @range to the part around @address that has one name, or none. 0 or -errno. */
static int search(struct jitmap *jitmap, uint64_t address, const struct granule_filter *wanted,
		  struct jit_range *range)
{
	for (size_t i = howmany(jitmap->size, CHUNK_BYTES); i--;) {
		struct chunk_scan scan;
		int ret;

		if (!filters_meet(&jitmap->filters[i], wanted))
			continue;
		scan = (struct chunk_scan){ address, 0, UINT64_MAX };
		ret = lines_read(jitmap->fd, i * CHUNK_BYTES,
				 MIN((i + 1) * CHUNK_BYTES, jitmap->size), take_line, &scan);
		if (ret)
			return ret;
		jitmap->filters[i] = scan.filter;
		range->start = MAX(range->start, scan.start);
		range->end = MIN(range->end, scan.end);
		if (scan.name[0]) {
			free(range->name);
			range->name = strdup(scan.name);
			return range->name ? 0 : -ENOMEM;
		}
	}
	return 0;
}

static int find_range(struct jitmap *jitmap, uint64_t address, struct jit_range *range)
{
	uint64_t first = address / GRANULE_BYTES * GRANULE_BYTES;
	uint64_t end = first + MIN(GRANULE_BYTES, UINT64_MAX - first);
	struct granule_filter wanted = { 0 };
	int ret;

	filter_add(&wanted, first, end);
	ret = search(jitmap, address, &wanted, range);
	if (ret || (range->start >= first && range->end <= end))
		return ret;
	if (!range->name) {
		*range = (struct jit_range){ MAX(range->start, first), MIN(range->end, end) };
		return 0;
	}
	/* The function reaches into other granules, where later lines may overlap it too. */
	filter_add(&wanted, range->start, range->end);
	return search(jitmap, address, &wanted, range);
}

static void range_clear(struct jit_range *range)
{
	free(range->name);
	*range = (struct jit_range){ 0 };
}

int jitmap_symbol(struct jitmap *jitmap, uint64_t address, struct symbol *symbol)
{
	struct jit_range *range = jitmap->cache, *end = range + CACHED_RANGES;

	while (range < end && (address < range->start || address >= range->end))
		range++;
	if (range == end) {
		range = &jitmap->cache[jitmap->lookups++ % CACHED_RANGES];
		range_clear(range);
		range->end = UINT64_MAX;
		if (find_range(jitmap, address, range))
			range_clear(range);
	}
	if (!range->name)
		return -ENOENT;
	*symbol = (struct symbol){ range->name, NULL, range->start, range->end, .solid = true };
	return 0;
}

static void read_marks(const struct jitmap *jitmap, char marks[2][MARK_BYTES])
{
	size_t size = MIN(jitmap->size, MARK_BYTES);

	memset(marks, 0, sizeof(jitmap->marks));
	if (pread(jitmap->fd, marks[0], size, 0) < 0 ||
	    pread(jitmap->fd, marks[1], size, jitmap->size - size) < 0)
		memset(marks, 0, sizeof(jitmap->marks));
}

bool jitmap_refresh(struct jitmap *jitmap)
{
	size_t kept = 0, count;
	char marks[2][MARK_BYTES];
	struct stat now;
	bool same_marks;

	/* Lines that are never read may replace any name, so none can be trusted. */
	if (fstat(jitmap->fd, &now) || now.st_size > MAX_FILE_BYTES ||
	    array_reserve(&jitmap->filters, &jitmap->capacity, howmany(now.st_size, CHUNK_BYTES),
			  sizeof(*jitmap->filters)))
		now = (struct stat){ 0 };
	read_marks(jitmap, marks);
	same_marks = !memcmp(marks, jitmap->marks, sizeof(marks));
	if (same_marks && (uint64_t)now.st_size == jitmap->size &&
	    (!jitmap->size || !memcmp(&now.st_ctim, &jitmap->changed, sizeof(now.st_ctim))))
		return false;
	/* Any change but growth is a rewrite. Growth may finish a line that began a chunk ago. */
	if (same_marks && (uint64_t)now.st_size > jitmap->size && jitmap->size > MAX_LINE)
		kept = (jitmap->size - MAX_LINE) / CHUNK_BYTES;
	jitmap->size = now.st_size;
	jitmap->changed = now.st_ctim;
	read_marks(jitmap, jitmap->marks);
	count = howmany(jitmap->size, CHUNK_BYTES);
	for (size_t i = kept; i < count; i++)
		filter_add(&jitmap->filters[i], 0, UINT64_MAX);
	for (size_t i = 0; i < CACHED_RANGES; i++)
		range_clear(&jitmap->cache[i]);
	return true;
}

int jitmap_new(int fd, struct jitmap **out)
{
	struct jitmap *jitmap = calloc(1, sizeof(*jitmap));

	if (!jitmap) {
		close(fd);
		return -ENOMEM;
	}
	jitmap->fd = fd;
	*out = jitmap;
	return 0;
}

void jitmap_free(struct jitmap *jitmap)
{
	if (!jitmap)
		return;
	for (size_t i = 0; i < CACHED_RANGES; i++)
		free(jitmap->cache[i].name);
	free(jitmap->filters);
	close(jitmap->fd);
	free(jitmap);
}

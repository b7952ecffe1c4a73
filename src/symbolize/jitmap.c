// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A map may list millions of functions, of which samples hit few, so names stay in the file. A
 * look-up reads it in chunks from the end, since later lines win. Reading a chunk notes which
 * granules of the address space its lines touch, so that later look-ups can pass it by. The
 * records of a jitdump are treated as lines, once a pass has found where each chunk's first one is.
 */
#include "symbolize/jitmap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbolize/jitdump.h"
#include "symbolize/line_reader.h"
#include "util/array.h"
#include "util/text.h"

#define MAX_FILE_BYTES (256 << 20)
#define CHUNK_BYTES JITDUMP_CHUNK_BYTES
#define GRANULE_BYTES (64ULL << 10)
#define FILTER_BITS 512
#define CACHED_RANGES 64
#define MAX_JIT_NAME 1024
#define MARK_BYTES 128

/* A bit for each granule, modulo FILTER_BITS. That of a chunk not yet read has all set. */
struct granule_filter {
	uint64_t words[FILTER_BITS / 64];
};

struct jit_chunk {
	struct granule_filter filter;
	uint64_t first_record; /* of a jitdump */
};

struct jit_range {
	uint64_t start, end;
	char *name; /* NULL where no line covers the range */
};

struct jitmap {
	int fd;
	uint64_t size;
	struct timespec changed;
	char marks[2][MARK_BYTES]; /* the first and the last bytes */
	struct jit_chunk *chunks;
	bool is_dump, strict;
	uint64_t next_record; /* of a jitdump: the first that has not been passed */
	size_t indexed;	      /* the chunks whose first record is known */
	size_t capacity;
	struct jit_range cache[CACHED_RANGES];
	size_t lookups;
};

struct chunk_scan {
	uint64_t address;
	uint64_t start, end; /* around @address: its last line, less what later lines overlap */
	struct granule_filter filter;
	bool strict, found, contested;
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

static void take_function(void *ctx, uint64_t start, uint64_t size, const char *raw)
{
	struct chunk_scan *scan = ctx;
	char name[MAX_JIT_NAME];

	if (start + size <= start)
		return;
	filter_add(&scan->filter, start, start + size);
	if (start > scan->address) {
		scan->end = MIN(scan->end, start);
	} else if (start + size <= scan->address) {
		scan->start = MAX(scan->start, start + size);
	} else {
		text_escape(raw, TEXT_NAME, name, sizeof(name));
		scan->contested |= scan->strict && scan->found && strcmp(name, scan->name);
		scan->found = true;
		memcpy(scan->name, name, strlen(name) + 1);
		scan->start = scan->strict ? MAX(scan->start, start) : start;
		scan->end = scan->strict ? MIN(scan->end, start + size) : start + size;
	}
}

static int take_line(void *ctx, char *line)
{
	uint64_t start, size;

	while (*line == ' ' || *line == '\t')
		line++;
	if (!lines_take_hex(&line, &start) || !lines_take_hex(&line, &size) || !*line)
		return 0;
	for (char *last = line + strlen(line) - 1; *last == ' ' || *last == '\t'; last--)
		*last = '\0';
	take_function(ctx, start, size, line);
	return 0;
}

/* For a jitdump, *@at is the chunk's first record and becomes the next chunk's. */
static int scan_chunk(struct jitmap *jitmap, size_t i, uint64_t *at, struct chunk_scan *scan)
{
	uint64_t end = MIN((i + 1) * CHUNK_BYTES, jitmap->size);
	int ret;

	scan->filter = (struct granule_filter){ 0 };
	scan->start = 0;
	scan->end = UINT64_MAX;
	ret = jitmap->is_dump ?
		      jitdump_read(jitmap->fd, at, end, jitmap->size, take_function, scan) :
		      lines_read(jitmap->fd, i * CHUNK_BYTES, end, take_line, scan);
	if (!ret)
		jitmap->chunks[i].filter = scan->filter;
	return ret;
}

static int index_records(struct jitmap *jitmap)
{
	while (jitmap->is_dump && jitmap->indexed < howmany(jitmap->size, CHUNK_BYTES)) {
		int ret;

		jitmap->chunks[jitmap->indexed].first_record = jitmap->next_record;
		ret = scan_chunk(jitmap, jitmap->indexed, &jitmap->next_record,
				 &(struct chunk_scan){ 0 });
		if (ret)
			return ret;
		jitmap->indexed++;
	}
	return 0;
}

/* Narrows @range to the part around @address that has one name, or none. 0 or -errno. */
static int search(struct jitmap *jitmap, uint64_t address, const struct granule_filter *wanted,
		  struct jit_range *range)
{
	struct chunk_scan scan = { address, .strict = jitmap->strict };
	int ret = index_records(jitmap);

	for (size_t i = howmany(jitmap->size, CHUNK_BYTES);
	     !ret && i-- && (!scan.found || scan.strict);) {
		if (!filters_meet(&jitmap->chunks[i].filter, wanted))
			continue;
		ret = scan_chunk(jitmap, i, &(uint64_t){ jitmap->chunks[i].first_record }, &scan);
		range->start = MAX(range->start, scan.start);
		range->end = MIN(range->end, scan.end);
	}
	free(range->name);
	range->name = NULL;
	if (ret || !scan.name[0] || scan.contested)
		return ret;
	range->name = strdup(scan.name);
	return range->name ? 0 : -ENOMEM;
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

/* Of the chunks that growth has left as they were, returns those that need no second pass. */
static size_t resume_records(struct jitmap *jitmap, size_t kept)
{
	kept = MIN(MIN(kept, jitmap->next_record / CHUNK_BYTES), MAX(jitmap->indexed, 1) - 1);
	jitmap->next_record =
		kept ? jitmap->chunks[kept].first_record : jitdump_first_record(jitmap->fd);
	return jitmap->indexed = kept;
}

bool jitmap_refresh(struct jitmap *jitmap)
{
	size_t kept = 0, count;
	char marks[2][MARK_BYTES];
	struct stat now;
	bool same_marks;

	/* Lines that are never read may replace any name, so none can be trusted. */
	if (fstat(jitmap->fd, &now) || now.st_size > MAX_FILE_BYTES ||
	    array_reserve(&jitmap->chunks, &jitmap->capacity, howmany(now.st_size, CHUNK_BYTES),
			  sizeof(*jitmap->chunks)))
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
	jitmap->is_dump = jitdump_first_record(jitmap->fd);
	if (jitmap->is_dump)
		kept = resume_records(jitmap, kept);
	count = howmany(jitmap->size, CHUNK_BYTES);
	for (size_t i = kept; i < count; i++)
		memset(&jitmap->chunks[i], 0xff, sizeof(*jitmap->chunks));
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

void jitmap_be_strict(struct jitmap *jitmap)
{
	jitmap->strict = true;
}

void jitmap_free(struct jitmap *jitmap)
{
	if (!jitmap)
		return;
	for (size_t i = 0; i < CACHED_RANGES; i++)
		free(jitmap->cache[i].name);
	free(jitmap->chunks);
	close(jitmap->fd);
	free(jitmap);
}

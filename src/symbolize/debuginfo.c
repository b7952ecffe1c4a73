// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * libdw neither limits its time and memory nor survives a failed allocation, so each question goes
 * to a child process: once for an index, and once for each unit and variable that samples hit.
 */
#include "symbolize/debuginfo.h"

#include <limits.h>
#include <stdlib.h>

#include "symbolize/budget.h"
#include "symbolize/debugfile.h"
#include "symbolize/dwarfquery.h"
#include "symbolize/isolate.h"
#include "symbolize/members.h"
#include "symbolize/spans.h"
#include "util/hashset.h"

#define CHILD_CPU_US 2000000
#define ALL_CHILDREN_CPU_US 20000000
#define CHILD_MEMORY (64 << 20) /* beyond the size of the sections */
#define MAX_VARIABLE_BYTES (1ULL << 42)

/* Units or variables by address, each tagged with the offset of its DIE. */
struct die_index {
	enum dwarf_topic topic, detail;
	bool built;
	struct spans spans;
	struct hashset details; /* struct facts, by tag */
};

struct debuginfo {
	const struct binary_origin *origin;
	struct dwarf_image image, shared_image;
	struct die_index units, variables;
	size_t detail_bytes;
	uint64_t child_us;
	char member[PATH_MAX];
};

int debuginfo_new(const struct elffile *file, const struct binary_origin *origin,
		  struct debuginfo **out)
{
	struct debuginfo *info = calloc(1, sizeof(*info));
	struct elffile *shared = NULL;
	int ret;

	if (!info)
		return -ENOMEM;
	info->origin = origin;
	info->units = (struct die_index){ TOPIC_UNITS, TOPIC_LINES };
	info->variables = (struct die_index){ TOPIC_VARIABLES, TOPIC_LAYOUT };
	ret = dwarf_image_load(&info->image, file, origin);
	if (ret) {
		debuginfo_free(info);
		return ret;
	}
	if (!debugfile_shared(file, origin, &shared) &&
	    dwarf_image_load(&info->shared_image, shared, origin))
		dwarf_image_clear(&info->shared_image);
	elffile_free(shared);
	*out = info;
	return 0;
}

static void index_clear(struct die_index *index)
{
	spans_clear(&index->spans);
	hashset_clear(&index->details, free);
}

void debuginfo_free(struct debuginfo *info)
{
	if (!info)
		return;
	index_clear(&info->units);
	index_clear(&info->variables);
	dwarf_image_clear(&info->image);
	dwarf_image_clear(&info->shared_image);
	free(info);
}

size_t debuginfo_memory(const struct debuginfo *info)
{
	if (!info)
		return 0;
	return sizeof(*info) + info->image.size + info->shared_image.size + info->detail_bytes +
	       spans_memory(&info->units.spans) + spans_memory(&info->variables.spans);
}

static size_t size_for(size_t count, size_t text_size)
{
	return sizeof(struct facts) + count * sizeof(struct fact) + text_size + 1;
}

/* Empty if @sheet is NULL or does not fit. NULL only if memory ran out. */
static struct facts *keep(struct debuginfo *info, const struct fact_sheet *sheet)
{
	size_t count = sheet ? MIN(sheet->count, MAX_FACTS) : 0;
	size_t text_size = sheet ? MIN(sheet->text_size, MAX_FACT_TEXT) : 0;
	struct facts *facts;

	if (count && !budget_allows(info->origin, size_for(count, text_size)))
		count = text_size = 0;
	facts = calloc(1, size_for(count, text_size));
	if (!facts || !count)
		return facts;
	facts->count = count;
	facts->text_size = text_size;
	memcpy(facts->items, sheet->items, count * sizeof(*facts->items));
	facts->text = memcpy(facts->items + count, sheet->text, text_size);
	return facts;
}

static struct facts *ask(struct debuginfo *info, enum dwarf_topic topic, uint64_t die)
{
	const struct dwarf_question question = { &info->image, &info->shared_image, topic, die };
	const struct isolation job = { dwarf_query, &question, sizeof(struct fact_sheet),
				       CHILD_CPU_US, CHILD_MEMORY + info->image.size };
	struct fact_sheet *sheet =
		info->child_us < ALL_CHILDREN_CPU_US ? isolate_run(&job, &info->child_us) : NULL;
	/* Half an index is true as far as it goes; half a layout is not. */
	struct facts *facts =
		keep(info, sheet && (sheet->complete || topic != TOPIC_LAYOUT) ? sheet : NULL);

	isolate_release(&job, sheet);
	return facts;
}

static void build(struct debuginfo *info, struct die_index *index)
{
	struct facts *facts = ask(info, index->topic, 0);
	bool open = index->topic == TOPIC_VARIABLES; /* the layout will tell the size */
	int ret = facts ? spans_reserve(&index->spans, facts->count, info->origin) : -ENOMEM;

	for (size_t i = 0; !ret && i < facts->count; i++)
		ret = spans_add(&index->spans, facts->items[i].start,
				open ? MAX_VARIABLE_BYTES : facts->items[i].size,
				facts->items[i].number, open);
	spans_sort(&index->spans);
	index->built = true;
	free(facts);
}

/* The details of the unit or variable at @address, which starts at *@start; or NULL. */
static const struct facts *find(struct debuginfo *info, struct die_index *index, uint64_t address,
				uint64_t *start)
{
	const struct addr_span *span;
	struct facts *facts;

	if (!index->built)
		build(info, index);
	span = spans_find(&index->spans, address);
	if (!span)
		return NULL;
	*start = span->start;
	facts = hashset_find(&index->details, hash_number(span->tag), NULL, NULL);
	if (facts)
		return facts;
	facts = ask(info, index->detail, span->tag);
	if (!facts || hashset_add(&index->details, hash_number(span->tag), facts)) {
		free(facts);
		return NULL;
	}
	info->detail_bytes += size_for(facts->count, facts->text_size);
	return facts;
}

static int compare_address(const void *key, const void *item)
{
	const struct fact *fact = item;
	uint64_t address = *(const uint64_t *)key;

	return address < fact->start ? -1 : address - fact->start >= fact->size;
}

int debuginfo_line(struct debuginfo *info, uint64_t address, const char **file, unsigned int *line)
{
	uint64_t start;
	const struct facts *lines = find(info, &info->units, address, &start);
	const struct fact *row = lines ? bsearch(&address, lines->items, lines->count, sizeof(*row),
						 compare_address) :
					 NULL;

	if (!row || !*fact_text(lines, row))
		return -ENOENT;
	*file = fact_text(lines, row);
	*line = row->number;
	return 0;
}

int debuginfo_member(struct debuginfo *info, uint64_t address, const char **member)
{
	uint64_t start;
	const struct facts *layout = find(info, &info->variables, address, &start);

	if (!layout ||
	    members_describe(layout, address - start, info->member, sizeof(info->member)))
		return -ENOENT;
	*member = info->member;
	return 0;
}

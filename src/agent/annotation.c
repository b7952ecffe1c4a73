// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/annotation.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/source_files.h"
#include "arch/code.h"
#include "util/array.h"
#include "util/clock.h"

/* A larger function shows its sampled instructions, and the surroundings of the hottest. */
#define MAX_WHOLE_BYTES (16U << 10)
#define HOT_SPOTS 64
#define CONTEXT_INSTRUCTIONS 6

/* An instruction that has samples. */
struct spot {
	int64_t object;
	uint64_t address;
	const struct tally *tally;
	bool hot;
};

/* The spots of one function, or a run of spots that are in none. */
struct cluster {
	struct spot *spots;
	size_t count;
	double cost;
};

static const struct answer *ask(const struct sources *sources, int64_t object, enum topic topic,
				uint64_t address, uint32_t detail)
{
	return resolver_ask(sources->resolver, object, (struct question){ address, topic, detail },
			    sources->deadline);
}

/* Asks about every line at once, which saves a round trip for each. */
static void ask_ahead(const struct listing *listing, const struct sources *sources)
{
	static const enum topic topics[] = { TOPIC_SOURCE, TOPIC_INLINED, TOPIC_APP_LINE };

	for (const struct listing_line *line = listing->lines;
	     line < listing->lines + listing->count; line++)
		for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
			resolver_ask(sources->resolver, listing->object,
				     (struct question){ line->address, topics[i] }, 0);
}

static int by_place(const void *a, const void *b)
{
	const struct spot *left = a, *right = b;

	return COMPARE(left->object, right->object) ?: COMPARE(left->address, right->address);
}

static int spots_by_cost(const void *a, const void *b)
{
	const struct spot *left = a, *right = b;

	return COMPARE(right->tally->cost, left->tally->cost) ?: by_place(a, b);
}

static int clusters_by_cost(const void *a, const void *b)
{
	const struct cluster *left = a, *right = b;

	return COMPARE(right->cost, left->cost) ?: by_place(left->spots, right->spots);
}

static int add_line(struct listing *listing, struct listing_line line, const struct text *text,
		    const struct text *file)
{
	if (array_reserve(&listing->lines, &listing->capacity, listing->count + 1, sizeof(line)))
		return -ENOMEM;
	line.text = text ? text_dup(text) : NULL;
	line.file = file ? text_dup(file) : NULL;
	line.inlined = line.inlined ? text_dup(line.inlined) : NULL;
	line.app_line = line.app_line ? text_dup(line.app_line) : NULL;
	listing->lines[listing->count++] = line;
	return (text && !line.text) || (file && !line.file) ? -ENOMEM : 0;
}

/* Lists the instruction at *@at and steps over it. -ENOENT if it cannot be read. */
static int add_instruction(struct listing *listing, const struct sources *code, uint64_t *at,
			   const struct tally *tally)
{
	struct listing_line line = { LINE_INSTRUCTION, *at, tally };
	struct instruction instruction;
	const struct answer *answer =
		code ? ask(code, listing->object, TOPIC_INSTRUCTION, *at, 0) : NULL;
	char buf[sizeof(instruction.text)];

	if (!answer || answer->status)
		return tally ? add_line(listing, line, NULL, NULL) : -ENOENT;
	memcpy(&instruction, answer->data, sizeof(instruction));
	instruction.text[sizeof(instruction.text) - 1] = '\0';
	listing->readable = true;
	line.size = instruction.size;
	line.target = instruction.target;
	*at += instruction.size;
	return add_line(listing, line,
			text_escape(instruction.text, TEXT_MESSAGE, buf, sizeof(buf)), NULL);
}

/* Lists up to @count instructions without samples, from *@at until @end. */
static int add_run(struct listing *listing, const struct sources *code, uint64_t *at, uint64_t end,
		   size_t count)
{
	int ret = 0;

	while (!ret && *at < end && count--)
		ret = add_instruction(listing, code, at, NULL);
	return ret == -ENOENT ? 0 : ret;
}

static int add_gap(struct listing *listing, uint64_t *at, uint64_t end)
{
	struct listing_line line = { LINE_GAP, *at, .size = end - *at };

	if (*at >= end)
		return 0;
	*at = end;
	return add_line(listing, line, NULL, NULL);
}

static int add_code(struct listing *listing, const struct sources *code, struct cluster *cluster)
{
	bool whole = listing->end - listing->start <= MAX_WHOLE_BYTES;
	uint64_t at = listing->start;
	int ret = 0;

	qsort(cluster->spots, cluster->count, sizeof(struct spot), spots_by_cost);
	for (size_t i = 0; i < MIN(cluster->count, HOT_SPOTS); i++)
		cluster->spots[i].hot = true;
	qsort(cluster->spots, cluster->count, sizeof(struct spot), by_place);
	for (size_t i = 0; !ret && i < cluster->count; i++) {
		const struct spot *spot = &cluster->spots[i];
		uint64_t next = i + 1 < cluster->count ? spot[1].address : listing->end;
		unsigned int context = spot->hot ? CONTEXT_INSTRUCTIONS : 0;
		const struct answer *from = code && !whole ? ask(code, spot->object, TOPIC_REWIND,
								 spot->address, context) :
							     NULL;

		if (from && !from->status)
			ret = add_gap(listing, &at, from->number);
		ret = ret ?: add_run(listing, code, &at, spot->address, MAX_WHOLE_BYTES);
		/* The CPU knows best where an instruction starts, if data has misled us. */
		at = spot->address;
		ret = ret ?: add_instruction(listing, code, &at, spot->tally);
		ret = ret ?: add_run(listing, code, &at, next, whole ? MAX_WHOLE_BYTES : context);
		tally_add(&listing->total, spot->tally);
	}
	return ret || !listing->readable ? ret : add_gap(listing, &at, listing->end);
}

static int compare_to_line(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key,
		 other = ((const struct listing_line *)item)->address;

	return COMPARE(address, other);
}

static void mark_targets(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		struct listing_line *line = bsearch(&listing->lines[i].target, listing->lines,
						    listing->count, sizeof(*line), compare_to_line);

		if (line && listing->lines[i].target)
			line->jumped_to = true;
	}
}

/* Names the functions that instructions call or jump to. */
static int name_targets(struct listing *listing, const struct sources *sources)
{
	for (size_t i = 0; i < listing->count; i++) {
		struct listing_line *line = &listing->lines[i];
		const struct text *name;
		char *text;

		if (!line->target ||
		    (line->target >= listing->start && line->target < listing->end) ||
		    !(name = answer_text(
			      ask(sources, listing->object, TOPIC_NAME, line->target, 0))))
			continue;
		if (asprintf(&text, "%s <%s>", text_chars(line->text), text_chars(name)) < 0)
			return -ENOMEM;
		text_free(line->text);
		line->text = text_cast(text);
	}
	return 0;
}

static bool same_text(const struct text *a, const struct text *b)
{
	return a && b ? !text_compare(a, b) : a == b;
}

/* Adds a source line for @instruction, unless it is that of line *@last. */
static int add_source(struct listing *listing, struct sources *sources,
		      struct listing_line *instruction, size_t *last)
{
	const struct listing_line *previous =
		*last < listing->count ? &listing->lines[*last] : NULL;
	struct listing_line line = { LINE_SOURCE, instruction->address };
	char file[PATH_MAX], text[MAX_SOURCE_LINE];
	const struct answer *source = ask(sources, listing->object, TOPIC_SOURCE, line.address, 0);
	const char *path = source->data;

	if (source->status)
		return 0;
	line.number = source->number;
	instruction->has_source = true;
	text_escape(path, TEXT_NAME, file, sizeof(file));
	line.inlined = answer_text(ask(sources, listing->object, TOPIC_INLINED, line.address, 0));
	if (line.inlined)
		line.app_line =
			answer_text(ask(sources, listing->object, TOPIC_APP_LINE, line.address, 0));
	if (previous && previous->number == line.number &&
	    same_text(previous->inlined, line.inlined) &&
	    same_text(previous->app_line, line.app_line) &&
	    !text_compare(previous->file, text_cast(file)))
		return 0;
	if (sources_line(sources, listing->object, path, line.number, text))
		return -ENOMEM;
	*last = listing->count;
	return add_line(listing, line, text[0] ? text_cast(text) : NULL, text_cast(file));
}

static int weave_source(struct listing *listing, struct sources *sources)
{
	struct listing_line *code = listing->lines;
	size_t count = listing->count, last = SIZE_MAX;
	int ret = 0;

	ask_ahead(listing, sources);
	listing->lines = NULL;
	listing->count = listing->capacity = 0;
	for (size_t i = 0; !ret && i < count; i++) {
		if (code[i].kind == LINE_GAP)
			last = SIZE_MAX;
		else
			ret = add_source(listing, sources, &code[i], &last);
		ret = ret ?: add_line(listing, code[i], code[i].text, NULL);
	}
	listing_clear(&(struct listing){ .lines = code, .count = count });
	return ret;
}

/* The bounds of the function around the spot, or NULL. */
static const struct answer *find_function(const struct sources *sources, const struct spot *spot)
{
	const struct answer *function =
		ask(sources, spot->object, TOPIC_FUNCTION, spot->address, 0);

	return !function->status && function->start <= spot->address &&
			       spot->address < function->end ?
		       function :
		       NULL;
}

static const char *why_unreadable(const struct sources *sources, int64_t object, bool has_bounds)
{
	if (object == NUMBER_UNKNOWN)
		return ", as no file or perf map was read for it when it was sampled";
	if (now_ns() >= sources->deadline)
		return ", as the symbolizer did not answer in time";
	return has_bounds ? ", as its bytes are gone or of another architecture" :
			    ", as no symbol or call frame tells where its function starts";
}

static int list_cluster(struct listing *listing, struct sources *sources, struct cluster *cluster)
{
	const struct answer *function = find_function(sources, cluster->spots);
	uint64_t address = cluster->spots->address;
	const struct text *name, *dso;
	int ret;

	listing->object = cluster->spots->object;
	listing->why_unreadable = why_unreadable(sources, listing->object, function);
	if (!function) {
		listing->start = address;
		listing->end = cluster->spots[cluster->count - 1].address + 1;
		return add_code(listing, NULL, cluster);
	}
	listing->start = function->start;
	listing->end = function->end;
	name = answer_text(ask(sources, listing->object, TOPIC_NAME, address, 0));
	listing->name = text_dup(name ?: TEXT(NAME_UNKNOWN));
	dso = answer_text(ask(sources, listing->object, TOPIC_MODULE, address, 0));
	listing->dso = text_dup(dso ?: resolver_object_name(sources->resolver, listing->object));
	if (!listing->name || !listing->dso)
		return -ENOMEM;
	ret = add_code(listing, sources, cluster);
	if (ret)
		return ret;
	mark_targets(listing);
	return name_targets(listing, sources) ?: weave_source(listing, sources);
}

/* Splits @spots, which are in order of place, by function. Returns the number of clusters. */
static size_t find_clusters(const struct sources *sources, struct spot *spots, size_t count,
			    struct cluster *clusters)
{
	uint64_t end = 0; /* of the last cluster's function; 0 if it has none */
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		bool same_object = i && spots[i].object == spots[i - 1].object;

		if (!same_object || spots[i].address >= end) {
			const struct answer *found = find_function(sources, &spots[i]);

			if (found || end || !same_object)
				clusters[used++].spots = &spots[i];
			end = found ? found->end : 0;
		}
		clusters[used - 1].count++;
		clusters[used - 1].cost += spots[i].tally->cost;
	}
	return used;
}

static int list_functions(struct annotation *annotation, struct sources *sources, size_t limit)
{
	size_t count = hist_size(annotation->instructions), cursor = 0;
	struct cluster *clusters = calloc(count, sizeof(*clusters));
	struct spot *spots = calloc(count, sizeof(*spots));
	int ret = -ENOMEM;

	if (!clusters || !spots)
		goto out;
	for (size_t i = 0; i < count; i++) {
		const struct hist_entry *entry = hist_next(annotation->instructions, &cursor);

		spots[i] = (struct spot){ hist_entry_key(entry, KEY_OBJECT).number,
					  hist_entry_key(entry, KEY_INSTRUCTION).number,
					  hist_entry_tally(entry) };
	}
	qsort(spots, count, sizeof(*spots), by_place);
	count = find_clusters(sources, spots, count, clusters);
	qsort(clusters, count, sizeof(*clusters), clusters_by_cost);
	annotation->listings = calloc(MIN(count, limit) + 1, sizeof(*annotation->listings));
	if (!annotation->listings)
		goto out;
	annotation->count = MIN(count, limit);
	annotation->omitted = count - annotation->count;
	ret = 0;
	for (size_t i = 0; !ret && i < annotation->count; i++)
		ret = list_cluster(&annotation->listings[i], sources, &clusters[i]);
out:
	free(clusters);
	free(spots);
	return ret;
}

static int name_after_row(const struct text **name, const struct row *row, enum key key)
{
	if (!*name)
		*name = text_dup(row->keys & KEY_BIT(key) && !row->is_rest ?
					 row_key(row, key).text :
					 TEXT(NAME_UNKNOWN));
	return *name ? 0 : -ENOMEM;
}

int annotation_new(struct resolver *resolver, const struct row *row, size_t limit,
		   uint64_t patience_ns, struct annotation **out)
{
	struct sources sources = { resolver, now_ns() + patience_ns };
	struct annotation *annotation = calloc(1, sizeof(*annotation));
	int ret = annotation ? row_detail(row, DETAIL_INSTRUCTIONS, &annotation->instructions) :
			       -ENOMEM;

	if (!ret && hist_size(annotation->instructions))
		ret = list_functions(annotation, &sources, limit);
	sources_release(&sources);
	for (size_t i = 0; !ret && i < annotation->count; i++) {
		ret = name_after_row(&annotation->listings[i].name, row, KEY_SYM);
		ret = ret ?: name_after_row(&annotation->listings[i].dso, row, KEY_DSO);
	}
	if (ret)
		annotation_free(annotation);
	else
		*out = annotation;
	return ret;
}

static int listings_by_cost(const void *a, const void *b)
{
	const struct listing *left = a, *right = b;

	return COMPARE(right->total.cost, left->total.cost);
}

void annotation_sort(struct annotation *annotation)
{
	qsort(annotation->listings, annotation->count, sizeof(*annotation->listings),
	      listings_by_cost);
}

void annotation_free(struct annotation *annotation)
{
	if (!annotation)
		return;
	for (size_t i = 0; i < annotation->count; i++) {
		listing_clear(&annotation->listings[i]);
		text_free(annotation->listings[i].name);
		text_free(annotation->listings[i].dso);
	}
	free(annotation->listings);
	hist_free(annotation->instructions);
	free(annotation);
}

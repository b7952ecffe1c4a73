// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/layout.h"

#include <stdlib.h>

#include "model/layout.h"
#include "util/array.h"
#include "util/clock.h"

#define ASK_AHEAD 32

struct layout_builder {
	struct resolver *resolver;
	uint64_t deadline;
	struct annotation *annotation;
	size_t limit;
};

static const struct answer *ask(const struct layout_builder *builder,
				const struct hist_entry *instruction, enum topic topic,
				uint32_t detail, bool wait)
{
	struct question question = { hist_entry_key(instruction, KEY_INSTRUCTION).number, topic,
				     detail };

	return resolver_ask(builder->resolver, hist_entry_key(instruction, KEY_OBJECT).number,
			    question, wait ? builder->deadline : 0);
}

static int add_line(struct listing *listing, struct listing_line line)
{
	line.number = listing->count;
	if (array_reserve(&listing->lines, &listing->capacity, listing->count + 1, sizeof(line)))
		return -ENOMEM;
	listing->lines[listing->count++] = line;
	return 0;
}

static int add_member(struct listing *listing, struct layout_member member)
{
	char escaped[4 * sizeof(member.name)];
	struct listing_line *line;

	if (add_line(listing,
		     (struct listing_line){ LINE_MEMBER, member.offset, .size = member.size }))
		return -ENOMEM;
	line = &listing->lines[listing->count - 1];
	member.name[sizeof(member.name) - 1] = member.type[sizeof(member.type) - 1] = '\0';
	line->text = text_dup(text_escape(member.name, TEXT_NAME, escaped, sizeof(escaped)));
	line->type = text_dup(text_escape(member.type, TEXT_NAME, escaped, sizeof(escaped)));
	return line->text && line->type ? 0 : -ENOMEM;
}

/* Rust reorders members. Those at one offset stay in the order of their declarations. */
static int by_offset(const void *a, const void *b)
{
	const struct listing_line *left = a, *right = b;

	return COMPARE(left->address, right->address)	?:
		       COMPARE(left->kind, right->kind) ?:
							  COMPARE(left->number, right->number);
}

static int add_hole(struct listing *listing, uint64_t start, uint64_t end)
{
	return start < end ? add_line(listing, (struct listing_line){ LINE_HOLE, start,
								      .size = end - start }) :
			     0;
}

/* Only the cache lines in which a member starts are marked: an array may fill thousands. */
static int add_holes_and_boundaries(struct listing *listing)
{
	size_t members = listing->count;
	uint64_t filled = 0, marked = 0;
	int ret = 0;

	qsort(listing->lines, members, sizeof(*listing->lines), by_offset);
	for (size_t i = 0; !ret && i < members; i++) {
		struct listing_line member = listing->lines[i];
		uint64_t boundary = member.address - member.address % CACHELINE_BYTES;

		ret = add_hole(listing, filled, member.address);
		if (!ret && boundary > marked)
			ret = add_line(listing, (struct listing_line){ LINE_BOUNDARY, boundary });
		marked = boundary;
		filled = MAX(filled, member.address + member.size);
	}
	ret = ret ?: add_hole(listing, filled, listing->end);
	qsort(listing->lines, listing->count, sizeof(*listing->lines), by_offset);
	return ret;
}

static int list_members(const struct layout_builder *builder, const struct hist_entry *instruction,
			struct listing *listing)
{
	const struct answer *answer = NULL;
	struct layout_member member;
	int ret = 0;

	for (uint32_t i = 0; !ret && i <= MAX_LAYOUT_MEMBERS; i++) {
		for (uint32_t ahead = 0; i % ASK_AHEAD == 0 && ahead < ASK_AHEAD; ahead++)
			ask(builder, instruction, TOPIC_LAYOUT, i + ahead, false);
		answer = ask(builder, instruction, TOPIC_LAYOUT, i, true);
		if (answer->status)
			break;
		memcpy(&member, answer->data, sizeof(member));
		ret = add_member(listing, member);
	}
	/* A type without members is one line, and so is one whose list is not whole. */
	if (!ret && (!listing->count || answer->status != -ERANGE)) {
		listing_clear(listing);
		member = (struct layout_member){ 0, listing->end, NAME_UNKNOWN };
		if (answer->status == -ERANGE)
			strcpy(member.name, NAME_NONE);
		ret = add_member(listing, member);
	}
	ret = ret ?: add_holes_and_boundaries(listing);
	listing->tallies = ret ? NULL : calloc(listing->count, sizeof(*listing->tallies));
	return listing->tallies ? 0 : -ENOMEM;
}

/* The first member that holds the byte. An array at the end may be declared too short for it. */
static void count(struct listing *listing, uint64_t offset, const struct tally *tally)
{
	size_t found = 0;

	for (size_t i = 0; i < listing->count && listing->lines[i].address <= offset; i++) {
		if (listing->lines[i].kind == LINE_BOUNDARY)
			continue;
		found = i;
		if (offset - listing->lines[i].address < listing->lines[i].size &&
		    listing->lines[i].kind == LINE_MEMBER)
			break;
	}
	listing->lines[found].tally = &listing->tallies[found];
	tally_add(&listing->tallies[found], tally);
	tally_add(&listing->total, tally);
}

static int add_instruction(struct layout_builder *builder, const struct row *row,
			   const struct hist_entry *instruction)
{
	const struct answer *field = ask(builder, instruction, TOPIC_DATA_TYPE, 0, true);
	uint64_t offset = field->number, size = field->status ? 0 : field->end;
	struct annotation *annotation = builder->annotation;
	struct listing *listing = annotation->listings, *end = listing + annotation->count;

	while (listing < end && listing->end != size)
		listing++;
	if (listing == annotation->listings + builder->limit) {
		annotation->omitted = 1;
		return 0;
	}
	if (listing == end) {
		annotation->count++;
		*listing = (struct listing){ text_dup(row_key(row, KEY_DATA_TYPE).text),
					     text_dup(row_key(row, KEY_DSO).text), .end = size,
					     .readable = true, .is_layout = true };
		if (!listing->name || !listing->dso || list_members(builder, instruction, listing))
			return -ENOMEM;
	}
	count(listing, offset, hist_entry_tally(instruction));
	return 0;
}

int layout_annotation_new(struct resolver *resolver, const struct row *row, size_t limit,
			  uint64_t patience_ns, struct annotation **out)
{
	struct annotation *annotation = calloc(1, sizeof(*annotation));
	struct layout_builder builder = { resolver, now_ns() + patience_ns, annotation, limit };
	const struct hist_entry *entry;
	int ret = -ENOMEM;

	if (annotation && (annotation->listings = calloc(limit, sizeof(*annotation->listings))))
		ret = row_detail(row, DETAIL_INSTRUCTIONS, &annotation->instructions);
	for (size_t cursor = 0; !ret && (entry = hist_next(annotation->instructions, &cursor));)
		ask(&builder, entry, TOPIC_DATA_TYPE, 0, false);
	for (size_t cursor = 0; !ret && (entry = hist_next(annotation->instructions, &cursor));)
		ret = add_instruction(&builder, row, entry);
	if (ret) {
		annotation_free(annotation);
		return ret;
	}
	annotation_sort(annotation);
	*out = annotation;
	return 0;
}

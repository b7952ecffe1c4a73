// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Mappings are kept in treaps whose nodes are shared between forks. A change copies only the
 * shared nodes on its path.
 */
#include "track/mappings.h"

#include <stdlib.h>

#include "util/hashset.h"

/* Beyond twice this the older half of the history goes, and its samples are left unnamed. */
#define MAX_GENERATION (1 << 15)

struct mapping_node {
	struct mapping_node *child[2];
	uint64_t key, until; /* the order; .until is 0 while the mapping is current */
	unsigned int refs, priority;
	struct mapping mapping;
};

/*
 * Replaced mappings, keyed by the roundest address in (start, end]. Those with one key overlap in
 * space and so follow each other in time, and an address can lie under only one key for each
 * number of trailing zeros. A generation only grows, and is forgotten whole.
 */
struct generation {
	struct mapping_node *root;
	uint64_t alignments; /* the lowest set bit of each key */
	uint64_t until;
	size_t count;
};

struct mappings {
	struct mapping_node *current; /* keyed by start */
	size_t count;
	const struct mapping *last_found;
	struct generation older, newer;
	uint64_t seed; /* of priorities, which a process must not be able to foresee */
	unsigned int refs;
	bool failed; /* a node found no memory */
};

static struct mapping_node *node_get(struct mapping_node *node)
{
	if (node)
		node->refs++;
	return node;
}

static void node_put(struct mapping_node *node)
{
	if (!node || --node->refs)
		return;
	node->mapping.file->refs--;
	node_put(node->child[0]);
	node_put(node->child[1]);
	free(node);
}

static struct mapping_node *node_copy(struct mappings *mappings, const struct mapping_node *from)
{
	struct mapping_node *node = malloc(sizeof(*node));

	if (!node) {
		mappings->failed = true;
		return NULL;
	}
	*node = *from;
	node->refs = 1;
	node->mapping.file->refs++;
	node_get(node->child[0]);
	node_get(node->child[1]);
	return node;
}

/* Makes the node at @link safe to change. Without memory its subtree is lost. */
static struct mapping_node *unshare_node(struct mappings *mappings, struct mapping_node **link)
{
	if (*link && (*link)->refs > 1) {
		(*link)->refs--;
		*link = node_copy(mappings, *link);
	}
	return *link;
}

static bool is_up_to(const struct mapping_node *node, uint64_t key, uint64_t until)
{
	return node->key < key || (node->key == key && node->until <= until);
}

/* The first node after @key and @until, or else the last one up to them. */
static const struct mapping_node *neighbour(const struct mapping_node *node, uint64_t key,
					    uint64_t until, bool after)
{
	const struct mapping_node *found = NULL;

	while (node) {
		bool up_to = is_up_to(node, key, until);

		if (up_to != after)
			found = node;
		node = node->child[up_to];
	}
	return found;
}

static void insert_node(struct mappings *mappings, struct mapping_node **link,
			struct mapping mapping, uint64_t key, uint64_t until)
{
	struct mapping_node fresh = { .key = key, .until = until, .mapping = mapping };
	struct mapping_node *node, *rest, **ends[2];

	fresh.priority = hash_number(hash_number(++mappings->seed));
	node = node_copy(mappings, &fresh);
	if (!node)
		return;
	while (*link && (*link)->priority > node->priority && unshare_node(mappings, link))
		link = &(*link)->child[is_up_to(*link, key, until)];
	rest = *link;
	*link = node;
	/* What hung here is split between the new node's two sides. */
	ends[0] = &node->child[0];
	ends[1] = &node->child[1];
	while (unshare_node(mappings, &rest)) {
		bool up_to = is_up_to(rest, key, until);

		*ends[!up_to] = rest;
		ends[!up_to] = &rest->child[up_to];
		rest = rest->child[up_to];
	}
	*ends[0] = *ends[1] = NULL;
}

static void insert_current(struct mappings *mappings, struct mapping mapping)
{
	insert_node(mappings, &mappings->current, mapping, mapping.start, 0);
	mappings->count++;
}

static void remove_current(struct mappings *mappings, uint64_t start)
{
	struct mapping_node **link = &mappings->current, *node, **sides;

	while ((node = unshare_node(mappings, link)) && node->key != start)
		link = &node->child[node->key < start];
	if (!node)
		return;
	for (sides = node->child; sides[0] && sides[1];) {
		bool top = sides[1]->priority > sides[0]->priority;

		if (!unshare_node(mappings, &sides[top]))
			break;
		*link = sides[top];
		link = &sides[top]->child[!top];
		sides[top] = *link;
	}
	*link = sides[0] ?: sides[1];
	sides[0] = sides[1] = NULL;
	mappings->count--;
	node_put(node);
}

static bool contains(const struct mapping *mapping, uint64_t address)
{
	return mapping && address >= mapping->start && address < mapping->end;
}

/* The current mapping that starts next above @address, or else last at or below it. */
static const struct mapping *current_near(const struct mappings *mappings, uint64_t address,
					  bool above)
{
	const struct mapping_node *node =
		mappings ? neighbour(mappings->current, address, 0, above) : NULL;

	return node ? &node->mapping : NULL;
}

/* The first mapping of @address to be replaced after @time. */
static const struct mapping *find_retired(const struct generation *generation, uint64_t address,
					  uint64_t time)
{
	const struct mapping_node *first = NULL;

	for (uint64_t left = generation->alignments; left; left &= left - 1) {
		uint64_t bit = left & -left, key = (address & -bit) | bit;
		const struct mapping_node *node = neighbour(generation->root, key, time, true);

		if (node && node->key == key && contains(&node->mapping, address) &&
		    (!first || node->until < first->until))
			first = node;
	}
	return first ? &first->mapping : NULL;
}

const struct mapping *mappings_find(struct mappings *mappings, uint64_t address, uint64_t time)
{
	const struct mapping *found;

	if (!mappings)
		return NULL;
	if (!contains(mappings->last_found, address))
		mappings->last_found = current_near(mappings, address, false);
	found = mappings->last_found;
	if (contains(found, address) && found->since <= time)
		return found;
	if (time >= MAX(mappings->older.until, mappings->newer.until))
		return NULL;
	found = find_retired(&mappings->older, address, time);
	if (!found)
		found = find_retired(&mappings->newer, address, time);
	return found && found->since <= time ? found : NULL;
}

const struct mapping *mappings_below(struct mappings *mappings, uint64_t address, uint64_t time)
{
	const struct mapping *below = address ? current_near(mappings, address - 1, false) : NULL;

	return below ? mappings_find(mappings, MIN(address, below->end) - 1, time) : NULL;
}

const struct mapping *mappings_above(struct mappings *mappings, uint64_t address, uint64_t time)
{
	const struct mapping *above = current_near(mappings, address, true);

	return above ? mappings_find(mappings, above->start, time) : NULL;
}

static void drop_older(struct mappings *mappings)
{
	node_put(mappings->older.root);
	mappings->older = mappings->newer;
	mappings->newer = (struct generation){ 0 };
}

void mappings_settle(struct mappings *mappings, uint64_t time)
{
	for (int i = 0; mappings && i < 2 && mappings->older.until <= time; i++)
		drop_older(mappings);
}

size_t mappings_count(const struct mappings *mappings)
{
	return mappings ? mappings->count : 0;
}

struct mappings *mappings_share(struct mappings *mappings)
{
	if (mappings)
		mappings->refs++;
	return mappings;
}

void mappings_put(struct mappings *mappings)
{
	if (!mappings || --mappings->refs)
		return;
	mappings_settle(mappings, UINT64_MAX);
	node_put(mappings->current);
	free(mappings);
}

static struct mappings *copy_of(const struct mappings *from)
{
	struct mappings *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = from ? *from : (struct mappings){ .seed = (uintptr_t)copy };
	copy->refs = 1;
	node_get(copy->current);
	node_get(copy->older.root);
	node_get(copy->newer.root);
	return copy;
}

static struct mapping clip(struct mapping mapping, uint64_t start, uint64_t end)
{
	if (start > mapping.start) {
		mapping.offset += start - mapping.start;
		mapping.start = start;
	}
	mapping.end = MIN(mapping.end, end);
	return mapping;
}

static void retire(struct mappings *mappings, struct mapping mapping, uint64_t time)
{
	uint64_t bit = 1ULL << (63 - __builtin_clzll(mapping.start ^ mapping.end));
	struct generation *newer = &mappings->newer;

	if (mapping.since >= time)
		return;
	if (newer->count == MAX_GENERATION)
		drop_older(mappings);
	insert_node(mappings, &newer->root, mapping, mapping.end & -bit, time);
	newer->alignments |= bit;
	newer->until = time;
	newer->count++;
}

/*
 * Heaps and stacks are announced anew each time they grow, which needs no history, unless the
 * part that they grow into was something else not long ago.
 */
static bool extends(const struct mappings *mappings, const struct mapping *added,
		    const struct mapping *old)
{
	const struct mapping *below;

	if (added->file != old->file || old->file->kind != FILE_ANON ||
	    added->executable != old->executable || added->start > old->start ||
	    added->end < old->end || MAX(mappings->older.until, mappings->newer.until) > old->since)
		return false;
	below = old->start ? current_near(mappings, old->start - 1, false) : NULL;
	return !below || below->end <= added->start;
}

static void replace(struct mappings *mappings, struct mapping added, uint64_t time)
{
	const struct mapping *found;

	mappings->last_found = NULL;
	for (bool highest = true; !mappings->failed; highest = false) {
		struct mapping old;

		found = current_near(mappings, added.end - 1, false);
		if (!found || found->end <= added.start)
			break;
		old = *found;
		if (highest && extends(mappings, &added, &old))
			added.since = old.since;
		else
			retire(mappings, clip(old, added.start, added.end), time);
		remove_current(mappings, old.start);
		if (old.end > added.end)
			insert_current(mappings, clip(old, added.end, UINT64_MAX));
		if (old.start < added.start)
			insert_current(mappings, clip(old, 0, added.start));
	}
	if (added.file)
		insert_current(mappings, added);
}

void mappings_add(struct mappings **mappings, const struct mapping *mapping, uint64_t time)
{
	struct mappings *own = *mappings;

	if (mapping->start >= mapping->end)
		return;
	if (!own || own->refs > 1) {
		own = copy_of(*mappings);
		mappings_put(*mappings);
	}
	if (own)
		replace(own, *mapping, time);
	if (own && own->failed) {
		mappings_put(own);
		own = NULL;
	}
	*mappings = own;
}

bool mapping_is_same(const struct mapping *known, const struct mapping *read)
{
	return known->file->id.inode == read->file->id.inode &&
	       !text_compare(known->file->name, read->file->name) &&
	       (read->file->kind != FILE_REGULAR ||
		known->start - known->offset == read->start - read->offset);
}

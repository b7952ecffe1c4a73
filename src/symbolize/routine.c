// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/routine.h"

#include <dwarf.h>
#include <stdlib.h>

#include "util/array.h"

#define MAX_CODE_BYTES (256U << 10)
#define MAX_RANGES 64
#define MAX_LINKS (1U << 21) /* between an instruction and a sighting */

static int by_address(const void *a, const void *b)
{
	const struct code_step *left = a, *right = b;

	return COMPARE(left->address, right->address);
}

static bool is_before(const void *step, const void *address)
{
	return ((const struct code_step *)step)->address < *(const uint64_t *)address;
}

/* The first step at or after @address. */
static uint32_t step_from(const struct steps *steps, uint64_t address)
{
	return array_count_before(steps->at, steps->count, sizeof(*steps->at), is_before, &address);
}

/* gcc moves unlikely blocks to a range of their own. The first range has the entry. */
static int read_steps(struct code *code, struct scopes *scopes, struct routine *routine)
{
	struct steps *steps = &routine->steps;
	uint64_t entry = 0, bytes = 0;
	Dwarf_Addr base, start, end;
	int ret = 0, ranges = 0;

	for (ptrdiff_t at = 0;
	     !ret && (at = dwarf_ranges(scopes->dies, at, &base, &start, &end)) > 0;) {
		bytes += MIN(end - start, MAX_CODE_BYTES + 1);
		if (bytes > MAX_CODE_BYTES || ++ranges > MAX_RANGES)
			return -E2BIG;
		entry = entry ?: start + scopes->bias;
		ret = code_steps(code, start + scopes->bias, end + scopes->bias, steps);
	}
	if (ret || !steps->count)
		return ret ?: -ENOENT;
	qsort(steps->at, steps->count, sizeof(*steps->at), by_address);
	routine->entry = step_from(steps, entry);
	return routine->entry < steps->count ? 0 : -ENOENT;
}

static void link_jumps(struct routine *routine)
{
	const struct steps *steps = &routine->steps;

	routine->infos[routine->entry].is_target = true;
	for (const struct code_step *step = steps->at; step < steps->at + steps->count; step++) {
		struct step_info *step_info = &routine->infos[step - steps->at];
		uint32_t to = step_from(steps, step->target);

		step_info->is_target |= !!(step->flags & STEP_DISPATCHED);
		step_info->ends = step->flags & STEP_ENDS || step + 1 == steps->at + steps->count ||
				  step[1].address != step->address + step->length;
		step_info->jump = NO_STEP;
		if (step->kind == STEP_CALL || to == steps->count ||
		    steps->at[to].address != step->target)
			continue;
		step_info->jump = to;
		routine->infos[to].is_target = true;
	}
}

/*
 * gcc gives an empty range to a variable that lives only between two instructions. At a label it
 * may be true of just one of the ways in.
 */
static void find_steps(const struct routine *routine, const struct sighting *seen, uint32_t *first,
		       uint32_t *end)
{
	const struct steps *steps = &routine->steps;

	*first = step_from(steps, seen->start);
	*end = step_from(steps, seen->end);
	if (seen->start == seen->end && *first < steps->count &&
	    steps->at[*first].address == seen->start && !routine->infos[*first].is_target)
		++*end;
}

static int link_sightings(struct routine *routine, const struct binary_origin *origin)
{
	const struct buffer *all = &routine->locations.sightings;
	const struct sighting *sightings = (const void *)all->bytes;
	size_t count = all->size / sizeof(*sightings), total = 0;
	struct step_info *infos = routine->infos;
	uint32_t at, end;

	for (size_t i = 0; i < count; i++)
		for (find_steps(routine, &sightings[i], &at, &end); at < end; at++) {
			infos[at].sighting_count++;
			if (++total > MAX_LINKS)
				return -E2BIG;
		}
	if (origin_reserve(origin, total * sizeof(void *)))
		routine->links = calloc(total + 1, sizeof(void *));
	if (!routine->links)
		return -ENOMEM;
	for (at = 0, total = 0; at < routine->steps.count; at++) {
		infos[at].sightings = routine->links + total;
		total += infos[at].sighting_count;
		infos[at].sighting_count = 0;
	}
	for (size_t i = 0; i < count; i++)
		for (find_steps(routine, &sightings[i], &at, &end); at < end; at++)
			infos[at].sightings[infos[at].sighting_count++] = &sightings[i];
	return 0;
}

static void note_callee(struct step_info *step_info, Dwarf_Die callee)
{
	struct type result;

	step_info->ends |= dwarf_hasattr_integrate(&callee, DW_AT_noreturn);
	if (!type_of(&callee, &result) || !type_pointee(&result, &step_info->result))
		step_info->result = (struct type){ 0 };
}

/* Call sites also name what is called through the PLT, but not every compiler describes them. */
static void link_calls(struct debuginfo *info, struct routine *routine)
{
	const struct buffer *all = &routine->locations.calls;
	const struct call_site *calls = (const void *)all->bytes;
	const struct steps *steps = &routine->steps;
	struct scopes callee;

	for (size_t i = 0; i < all->size / sizeof(*calls); i++) {
		uint32_t after = step_from(steps, calls[i].return_address);

		if (after && steps->at[after - 1].kind == STEP_CALL)
			note_callee(&routine->infos[after - 1], calls[i].callee);
	}
	for (size_t i = 0; !all->size && i < steps->count; i++)
		if (steps->at[i].kind == STEP_CALL && steps->at[i].target &&
		    !debuginfo_scopes(info, steps->at[i].target, &callee) && callee.count)
			note_callee(&routine->infos[i], callee.dies[0]);
}

int routine_read(struct debuginfo *info, struct code *code, struct scopes *scopes,
		 struct routine *routine)
{
	int ret = read_steps(code, scopes, routine);

	ret = ret   ?:
		      locations_read(scopes, routine->steps.convention->pointer_size,
				     &routine->locations);
	if (ret)
		return ret;
	routine->infos = calloc(routine->steps.count, sizeof(*routine->infos));
	if (!routine->infos)
		return -ENOMEM;
	link_jumps(routine);
	link_calls(info, routine);
	return link_sightings(routine, debuginfo_origin(info));
}

void routine_release(struct routine *routine)
{
	locations_release(&routine->locations);
	free(routine->steps.at);
	free(routine->infos);
	free(routine->links);
}

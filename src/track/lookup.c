// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the mapping of a sample, and decides whether it can be trusted after lost records. */
#include "track/tracker.h"

static bool is_what_bpf_saw(const struct mapping *mapping, const struct sample *sample)
{
	return mapping && mapping->file->id.inode == sample->inode &&
	       (!sample->inode ||
		sample->ip - mapping->start + mapping->offset == sample->file_offset);
}

/* A plugin that was loaded again while records were lost is mostly where it was before. */
static const struct mapping *find_former_code(const struct process *process,
					      const struct sample *sample)
{
	for (size_t i = 0; process->former_code && i < MAX_FORMER_CODE; i++) {
		const struct mapping *former = &process->former_code[i];

		if (former->file && sample->ip - former->start < former->end - former->start &&
		    is_what_bpf_saw(former, sample) && !former->file->superseded &&
		    !file_is_outdated(former->file, sample->time))
			return former;
	}
	return NULL;
}

/*
 * Lost records could have told of anything, so a mapping from before their end needs a witness.
 * That /proc still shows it is not enough for the sampled code: it may have gone and come back.
 */
static const struct mapping *confirm_mapping(struct tracker *tracker, struct process *process,
					     const struct sample *sample, uint64_t address,
					     const struct mapping *then)
{
	const struct mapping *now = mappings_find(process->mappings, address, UINT64_MAX);
	bool still = then && now && now->since >= tracker->lost_until && mapping_is_same(then, now);

	if (address == sample->ip && (sample->flags & SAMPLE_MAPPING))
		return is_what_bpf_saw(then, sample) ? then :
		       is_what_bpf_saw(now, sample)  ? now :
						       find_former_code(process, sample);
	if (address != sample->ip)
		return still && !(process->swaps_code && then->executable) ? then : NULL;
	/* Only an exec replaces the program, and one at a random address would not land on it. */
	return (sample->flags & SAMPLE_FIXED_CODE) &&
			       (still || (process->image ? process->image == sample->image :
							   address > UINT32_MAX)) ?
		       then :
		       NULL;
}

const struct mapping *tracker_mapping(struct tracker *tracker, struct process *process,
				      const struct sample *sample, uint64_t address)
{
	const struct mapping *mapping = mappings_find(process->mappings, address, sample->time);
	uint64_t loss =
		sample->time >= tracker->lost_from ? tracker->lost_until : tracker->earlier_loss;

	process_use(process, sample->time);
	if (mapping && mapping->since >= loss) {
		process->image = sample->image ?: process->image;
		return mapping;
	}
	/* No record tells of mremap(). */
	process->wants_scan |= tracker->live && (process->scanned < loss ||
						 (!mapping && sample->time >= process->next_scan));
	return loss ? confirm_mapping(tracker, process, sample, address, mapping) : NULL;
}

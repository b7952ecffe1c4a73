// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/code_mappings.h"

#include "attribute/locator.h"

/* Bounds the work for a process with very many. Code above them is left to frame pointers. */
#define MAX_VISITED 8192

static bool may_be_elf(const struct file *file)
{
	return (file->kind == FILE_REGULAR || file->kind == FILE_VDSO) &&
	       file->retry_at != UINT64_MAX;
}

/* Opens no file but the one that is @wanted. */
static struct unwind_mapping describe(struct locator *locator, const struct process *process,
				      const struct mapping *mapping, bool wanted)
{
	struct unwind_mapping entry = { mapping->start, mapping->end };
	struct location location = { 0 };

	if (wanted || mapping->file->identified)
		locator_find_file(locator, process, mapping, mapping->start, &location);
	if (location.object && !(location.address % UNWIND_PAGE_BYTES)) {
		entry.object = location.object->number;
		entry.page = location.address >> UNWIND_PAGE_SHIFT;
	}
	return entry;
}

void code_mappings_list(struct locator *locator, const struct unwind_request *request,
			struct unwind_process *code, struct unwind_page_key *page)
{
	struct sample now = { .time = now_ns(), .pid = request->pid, .ip = request->ip };
	struct process *process = tracker_process(&locator->tracker, now.pid, now.time);
	const struct mapping *mapping;
	bool joinable = false;
	uint64_t at = 0;

	if (!process)
		return;
	/* Has the process's maps read, if records were lost or never came. */
	locator_mapping(locator, process, &now, now.ip);
	/* They may also show that some anonymous memory is a copy of a library's code. */
	locator->waiting |= process->scanning;
	for (int i = 0; i < MAX_VISITED && code->count < MAX_UNWIND_MAPPINGS &&
			(mapping = mappings_above(process->mappings, at, UINT64_MAX));
	     i++) {
		bool wanted = now.ip >= mapping->start && now.ip < mapping->end;
		struct unwind_mapping entry;

		at = mapping->start;
		if (!mapping->executable || !may_be_elf(mapping->file)) {
			joinable &= !mapping->executable;
			continue;
		}
		entry = describe(locator, process, mapping, wanted);
		if (wanted)
			*page = (struct unwind_page_key){
				entry.object, entry.page + ((now.ip - at) >> UNWIND_PAGE_SHIFT)
			};
		if (joinable && !entry.object)
			code->mappings[code->count - 1].end = entry.end;
		else
			code->mappings[code->count++] = entry;
		joinable = !entry.object;
	}
}

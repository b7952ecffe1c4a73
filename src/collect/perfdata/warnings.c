// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/warnings.h"

#include <inttypes.h>

#include "arch/unwind.h"

static bool has_foreign_stacks(const struct events *events)
{
	for (size_t i = 0; i < events->count; i++)
		if ((events->list[i]->attr.sample_type & PERF_SAMPLE_STACK_USER) &&
		    !unwind_knows_registers(events->list[i]->attr.sample_regs_user))
			return true;
	return false;
}

void warn_of_missing_fields(const struct samples *samples, bool is_spe)
{
	static const struct {
		unsigned int need, unless;
		uint64_t field;
		const char *what, *option;
	} fields[] = {
		{ NEED_CPU, NEED_ADDRESS, PERF_SAMPLE_CPU, "CPU numbers", "--sample-cpu" },
		{ NEED_CGROUP, 0, PERF_SAMPLE_CGROUP, "cgroups", "--all-cgroups" },
		{ NEED_ADDRESS, 0, PERF_SAMPLE_ADDR, "data addresses", "-d" },
		{ NEED_PAGE_SIZE, 0, PERF_SAMPLE_DATA_PAGE_SIZE, "page sizes", "--data-page-size" },
		{ NEED_TIME, 0, PERF_SAMPLE_TIME, "times", "-T" },
		{ NEED_STACK, 0, PERF_SAMPLE_CALLCHAIN, "call stacks", "-g" },
	};
	const struct events *events = &samples->metadata->events;
	unsigned int needs = samples->input->needs;
	uint64_t recorded = 0;

	for (size_t i = 0; i < events->count; i++)
		if (events->list[i]->sampled)
			recorded |= events->list[i]->attr.sample_type;
	for (size_t i = 0; recorded && i < ARRAY_SIZE(fields); i++) {
		if (!(needs & fields[i].need) || (needs & fields[i].unless) ||
		    (recorded & fields[i].field))
			continue;
		if (is_spe)
			notice("%s holds no %s, since SPE does not record them",
			       samples->input->name, fields[i].what);
		else
			notice("%s holds no %s; perf record collects them with %s",
			       samples->input->name, fields[i].what, fields[i].option);
	}
	if (needs & NEED_DATA_NODE)
		notice("data_node is known only while sampling, not from %s", samples->input->name);
	if ((needs & NEED_STACK) && has_foreign_stacks(events))
		notice("%s holds copies of user stacks, which memlens unwinds only for x86-64 and arm64; record with --call-graph fp",
		       samples->input->name);
}

void warn_of_gaps(const struct samples *samples, const struct file_layout *layout, bool is_cut)
{
	static const char *const aux_kinds[] = { "hardware trace", "Intel PT", "Intel BTS",
						 "CoreSight", "Arm SPE" };
	const struct metadata *metadata = samples->metadata;
	const char *name = samples->input->name;

	if (layout->unfinished)
		notice("warning: %s is incomplete: its writer was killed or still runs; showing what is there",
		       name);
	else if (is_cut)
		notice("warning: %s is cut off (truncated); showing what is there", name);
	else if (layout->cut)
		notice("warning: %s is cut off (truncated) behind its samples; event names and build ids may be missing",
		       name);
	if (layout->excess_at)
		notice("warning: %s goes on at byte %" PRIu64
		       ", behind its recording, and that is not read; if it joins several files, name each of them",
		       name, layout->excess_at);
	if (metadata->garbled)
		notice("warning: %s is damaged: its host, nodes or event names are garbled", name);
	if (metadata->has_aux)
		notice("%s: skipped its AUX data (%s) and the samples in it; `perf inject --itrace` turns them into records",
		       name,
		       aux_kinds[metadata->aux_kind < ARRAY_SIZE(aux_kinds) ? metadata->aux_kind :
									      0]);
	if (metadata->foreign)
		notice("%s: skipped %" PRIu64 " records of types that are not perf's", name,
		       metadata->foreign);
	if (samples->deferred.unmatched)
		notice("warning: %s: the deferred user frames of %" PRIu64
		       " samples were not found; record with --call-graph fp, without defer",
		       name, samples->deferred.unmatched);
	if (samples->orphans)
		notice("warning: %s: %" PRIu64
		       " samples belong to none of its events and count as lost",
		       name, samples->orphans);
	if (timeline_late(metadata->timeline))
		notice("warning: %s: %" PRIu64
		       " records of processes and mappings are far out of order; some names may be wrong",
		       name, timeline_late(metadata->timeline));
}

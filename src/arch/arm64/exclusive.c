// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Returning from an exception clears the exclusive monitor. A breakpoint on a load-exclusive, its
 * store-exclusive or anything that runs between them thus fails the store on every try.
 */
#include "arch/arm64/decode.h"

/* Arm promises progress only to a sequence within 128 bytes. This is twice that. */
#define LONGEST_SEQUENCE 64
#define MAX_VISITED 1024

struct monitor_search {
	uint64_t addresses[MAX_VISITED]; /* in order of distance */
	size_t count;
};

static bool visit(struct monitor_search *search, uint64_t address)
{
	for (size_t i = search->count; i--;)
		if (search->addresses[i] == address)
			return true;
	if (search->count == MAX_VISITED)
		return false;
	search->addresses[search->count++] = address;
	return true;
}

/*
 * Whether some path leads to a store-exclusive with no load-exclusive on the way. Looking ahead
 * finds a block that is laid out anywhere, whoever jumps to it. True in doubt.
 */
static bool leads_to_store(const struct code_source *source, uint64_t address)
{
	struct monitor_search search = { { address }, 1 };
	size_t at = 0;

	for (unsigned int distance = 0; distance < LONGEST_SEQUENCE; distance++) {
		for (size_t end = search.count; at < end; at++) {
			struct a64_insn insn;

			if (!arm64_decode_at(source, search.addresses[at], &insn))
				continue;
			if (insn.monitor == MONITOR_TESTED)
				return true;
			if (insn.monitor != MONITOR_KEPT ||
			    (insn.form >= ARM64_RETURN && insn.form <= ARM64_TRAP))
				continue;
			if (insn.form != ARM64_JUMP && !visit(&search, insn.address + ARM64_WIDTH))
				return true;
			if (insn.form != ARM64_CALL && insn.target && !visit(&search, insn.target))
				return true;
		}
	}
	return false;
}

/* The store may be out of sight, behind a computed jump or in another function. */
static bool follows_load(const struct code_source *source, uint64_t address)
{
	struct a64_insn insn;

	for (uint64_t back = 0; back < LONGEST_SEQUENCE; back++) {
		if (!arm64_decode_at(source, address - back * ARM64_WIDTH, &insn))
			return !back;
		if (insn.monitor != MONITOR_KEPT)
			return insn.monitor == MONITOR_SET;
	}
	return false;
}

bool arm64_may_stop(const struct code_source *source, uint64_t address)
{
	return !follows_load(source, address) && !leads_to_store(source, address);
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/probe_plan.h"

#include <string.h>

/* How many instructions before the sampled IP may be what the CPU was waiting for. */
#define SKID_INSTRUCTIONS 6
#define MAX_PATH 96
#define MAX_DECODED 384
/* In a loop of this size, all the time is spent beside its accesses. */
#define TIGHT_LOOP 32

/* The instructions that ran before a sample, in order. A loop's last one leads to its first. */
struct path {
	struct operation steps[MAX_PATH];
	unsigned int count;
	bool loops;
};

/* constant + the sum of factor * register, with the registers as they are at the probe. */
struct sum {
	bool unknown;
	uint64_t constant, factors[MAX_REGISTERS];
};

/* With @opcodes, only .address, .next and .target are sure to be set, which is far quicker. */
static int decode_with(const struct code_reader *reader, struct opcode_cache *opcodes,
		       uint64_t address, struct operation *step)
{
	uint8_t buffer[MAX_INSTRUCTION_BYTES];
	ssize_t got = reader->source.read(reader->source.ctx, address, buffer, sizeof(buffer));
	const struct bytes bytes = { buffer, got, address };
	struct effect effect;

	if (got <= 0)
		return -ENOENT;
	if (!opcodes || opcode_cache_effect(opcodes, reader->isa, &bytes, &effect) ||
	    effect.kind == EFFECT_TRANSFER)
		return reader->isa->operation(reader->isa, bytes, step);
	*step = (struct operation){ address, address + effect.length };
	return 0;
}

static int decode_at(const struct code_reader *reader, uint64_t address, struct operation *step)
{
	return decode_with(reader, NULL, address, step);
}

static bool decode_path(const struct code_reader *reader, struct path *path)
{
	for (struct operation *step = path->steps; step < path->steps + path->count; step++)
		if (decode_at(reader, step->address, step))
			path->count = 0;
	return path->count;
}

static bool is_among(const uint64_t *addresses, unsigned int count, uint64_t address)
{
	for (unsigned int i = 0; i < count; i++)
		if (addresses[i] == address)
			return true;
	return false;
}

/*
 * Follows control from @ip until it comes back, depth first. A backward branch is tried first.
 * No instruction is visited twice, so a loop is missed if a path that grew too long took its tail.
 */
static bool find_loop(const struct code_reader *reader, struct opcode_cache *opcodes, uint64_t ip,
		      struct path *path)
{
	uint64_t untried[MAX_PATH], seen[MAX_DECODED], next = ip;

	for (unsigned int decoded = 0; decoded < MAX_DECODED;) {
		struct operation *step = &path->steps[path->count];

		if (path->count && next == ip)
			return decode_path(reader, path);
		if (next && path->count < MAX_PATH && !is_among(seen, decoded, next) &&
		    !decode_with(reader, opcodes, next, step)) {
			bool backward = step->target && step->target <= step->address;

			seen[decoded++] = next;
			next = backward ? step->target : step->next;
			untried[path->count++] = backward ? step->next : step->target;
			continue;
		}
		while (path->count && !untried[path->count - 1])
			path->count--;
		if (!path->count)
			break;
		next = untried[path->count - 1];
		untried[path->count - 1] = 0;
	}
	path->count = 0;
	return false;
}

static void find_run_up(const struct code_reader *reader, uint64_t at, uint64_t ip,
			struct path *path)
{
	while (at < ip && path->count < MAX_PATH &&
	       !decode_at(reader, at, &path->steps[path->count])) {
		at += path->steps[path->count].length;
		path->count = path->steps[path->count].next ? path->count + 1 : 0;
	}
	if (at != ip)
		path->count = 0;
}

/* The step @distance after step @from, or before it if negative. */
static const struct operation *step_from(const struct path *path, unsigned int from, int distance)
{
	return &path->steps[(from + path->count + distance) % path->count];
}

static bool is_access(const struct operation *step)
{
	return step->recipe.flags & RECIPE_VALID;
}

static uint64_t address_registers(const struct operation *step)
{
	return register_bit(step->recipe.base) | register_bit(step->recipe.index);
}

/*
 * Some CPUs let a few more instructions retire before they take an interrupt, so the one to blame
 * may have no memory operand. Then the load that feeds it is probed, or else the nearest access.
 * Returns how far before the sampled IP that is, from 1, or 0.
 */
static unsigned int choose_access(const struct path *path)
{
	unsigned int reach =
		path->loops && path->count <= TIGHT_LOOP ? TIGHT_LOOP : SKID_INSTRUCTIONS;
	unsigned int nearest = 0;
	uint64_t needed = 0;

	for (unsigned int back = 1; back <= MIN(reach, path->count); back++) {
		const struct operation *step = &path->steps[path->count - back];
		bool feeds = back == 1 || (step->writes & needed);

		if (step->calls || (step->slow && (back > 1 || !is_access(step))))
			break;
		if (is_access(step) && feeds && (back <= SKID_INSTRUCTIONS || !nearest))
			return back;
		if (is_access(step) && !nearest)
			nearest = back;
		if (feeds)
			needed = (needed & ~step->writes) | step->reads;
	}
	return nearest;
}

/* Whether what the load at @at brings decides, one turn of the loop later, where it loads. */
static bool feeds_itself(const struct path *path, unsigned int at)
{
	uint64_t tainted = path->steps[at].writes;
	const struct operation *spill = NULL;

	for (unsigned int i = 1; path->loops && i < path->count; i++) {
		const struct operation *step = step_from(path, at, (int)i);
		bool reloads = spill && step->op == OP_LOAD && step->on_stack &&
			       step->recipe.displacement == spill->recipe.displacement;

		if ((step->reads & tainted) && step->op == OP_STORE && step->on_stack)
			spill = step;
		if ((step->reads & tainted) || reloads)
			tainted |= step->writes;
		else
			tainted &= ~step->writes;
	}
	return path->loops && (tainted & address_registers(&path->steps[at]));
}

/* Whether its address is a pointer that was just read from another object. */
static bool follows_pointer(const struct path *path, unsigned int at)
{
	const struct recipe *recipe = &path->steps[at].recipe;

	if (recipe->index != RECIPE_NO_REGISTER)
		return false;
	for (unsigned int back = 1; back <= (path->loops ? path->count : at); back++) {
		const struct operation *step = step_from(path, at, -(int)back);

		if (step->writes & register_bit(recipe->base))
			return step->op == OP_LOAD && !step->on_stack && address_registers(step) &&
			       !(step->reads & step->writes & ~address_registers(step));
	}
	return false;
}

static void add_register(struct sum *sum, const struct sum *registers, uint8_t number,
			 uint64_t factor)
{
	if (number >= MAX_REGISTERS || !factor)
		return;
	sum->unknown |= registers[number].unknown;
	sum->constant += factor * registers[number].constant;
	for (unsigned int i = 0; i < MAX_REGISTERS; i++)
		sum->factors[i] += factor * registers[number].factors[i];
}

static void add_address(struct sum *sum, const struct sum *registers, const struct recipe *recipe,
			uint64_t factor)
{
	sum->unknown |= recipe->flags & (RECIPE_FROM_IP | RECIPE_FS);
	sum->constant += factor * recipe->displacement;
	add_register(sum, registers, recipe->base, factor);
	add_register(sum, registers, recipe->index, factor << recipe->shift);
}

static void execute(struct sum *registers, const struct operation *step)
{
	struct sum result = { .unknown = !step->linear && !step->advances,
			      .constant = step->constant };

	for (unsigned int i = 0; i < ARRAY_SIZE(step->terms); i++)
		add_register(&result, registers, step->terms[i].source, step->terms[i].factor);
	if (step->advances) {
		registers[step->terms[0].source] = result;
		result.unknown = true;
	}
	for (unsigned int i = 0; i < MAX_REGISTERS; i++)
		if (step->writes & register_bit(i))
			registers[i] = result;
}

static bool pack_sibling(const struct sum *distance, struct sibling *sibling)
{
	unsigned int terms = 0;

	*sibling = (struct sibling){ .displacement = (int32_t)distance->constant };
	for (unsigned int i = 0; i < MAX_REGISTERS; i++) {
		int64_t factor = (int64_t)distance->factors[i];

		if (!factor)
			continue;
		if (terms == SIBLING_TERMS || factor != (int8_t)factor)
			return false;
		sibling->registers[terms] = i;
		sibling->factors[terms++] = (int8_t)factor;
	}
	return !distance->unknown && sibling->displacement == (int64_t)distance->constant;
}

/*
 * Runs one turn of the loop on symbols, to say where its accesses of the same kind lie. Returns
 * the first in the code of those that move along at a fixed distance, which may be @at itself.
 */
static unsigned int find_siblings(const struct path *path, unsigned int at, struct probe *probe)
{
	const struct operation *own = &path->steps[at], *first = own;
	struct sum registers[MAX_REGISTERS] = { 0 }, origin = { 0 };
	uint64_t written = 0;

	for (unsigned int i = 0; i < MAX_REGISTERS; i++)
		registers[i].factors[i] = 1;
	add_address(&origin, registers, &own->recipe, -1ULL);
	for (unsigned int i = 0; path->loops && i < path->count; i++) {
		const struct operation *step = step_from(path, at, (int)i);
		struct sum distance = origin;
		struct sibling sibling;

		if (i && is_access(step) && step->op == own->op &&
		    step->recipe.size == own->recipe.size) {
			probe->copies++;
			add_address(&distance, registers, &step->recipe, 1);
		} else {
			distance.unknown = true;
		}
		if (pack_sibling(&distance, &sibling)) {
			/* The last place goes to the last copy, which may be the only neighbour. */
			probe->sibling_count = MIN(probe->sibling_count, PROBE_SIBLINGS - 1);
			probe->siblings[probe->sibling_count++] = sibling;
			if (!sibling.factors[0] && step->address < first->address)
				first = step;
		}
		execute(registers, step);
		written |=
			step->writes | (step->advances ? register_bit(step->terms[0].source) : 0);
	}
	return (written & address_registers(own)) && !own->on_stack ? first - path->steps : at;
}

static struct probe probe_of(const struct operation *step, uint64_t ip, unsigned int flags)
{
	return (struct probe){ .recipe = step->recipe,
			       .offset = (int32_t)(step->address - ip),
			       .flags = PROBE_VALID | flags,
			       .op = step->op,
			       .copies = 1 };
}

/* Its term is its counter. A string that is only read may be a search, which ends before that. */
static struct probe probe_of_string(const struct operation *step)
{
	struct probe probe =
		probe_of(step, step->address, PROBE_BLAMED | PROBE_NEAR | PROBE_STRING);

	probe.sibling_count = step->op != OP_LOAD;
	probe.siblings[0].registers[0] = step->terms[0].source;
	probe.siblings[0].factors[0] = (int8_t)step->recipe.size;
	return probe;
}

/* If a fence ran last, how far before the sampled IP the store is that it waits for; else 0. */
static unsigned int find_fenced_store(const struct path *path)
{
	if (!path->count || !path->steps[path->count - 1].fences)
		return 0;
	for (unsigned int back = 2; back <= MIN(TIGHT_LOOP, path->count); back++) {
		const struct operation *step = &path->steps[path->count - back];

		if (step->calls || step->fences)
			break;
		if (is_access(step) && !step->on_stack &&
		    (step->op == OP_STORE || step->op == OP_LOAD_STORE))
			return back;
	}
	return 0;
}

struct probe probe_plan_call(const struct code_reader *reader, uint64_t start, uint64_t ip)
{
	struct operation call;

	/* A call through a fixed slot, as into a library, is no more than a direct one. */
	if (decode_at(reader, start, &call) || !call.calls || start + call.length != ip + 1 ||
	    !is_access(&call) || (call.recipe.flags & RECIPE_FROM_IP) || call.op != OP_LOAD_STORE)
		return (struct probe){ 0 };
	return probe_of(&call, ip, PROBE_CALL | PROBE_BLAMED | PROBE_NEAR);
}

struct probe probe_plan(const struct code_reader *reader, struct opcode_cache *opcodes,
			uint64_t before, uint64_t ip)
{
	struct operation sampled;
	struct path path = { 0 };
	unsigned int back, at, first;
	struct probe probe;

	if (decode_at(reader, ip, &sampled))
		return (struct probe){ 0 };
	if (sampled.repeats && is_access(&sampled))
		return probe_of_string(&sampled);
	path.loops = find_loop(reader, opcodes, ip, &path);
	if (!path.loops)
		find_run_up(reader, before, ip, &path);
	back = find_fenced_store(&path);
	if (back)
		return probe_of(&path.steps[path.count - back], ip,
				PROBE_FENCED | PROBE_BLAMED | PROBE_NEAR);
	back = choose_access(&path);
	if (!back)
		return (struct probe){ .flags = before == ip && !path.loops ? PROBE_ENTRY : 0 };
	at = path.count - back;
	/* The copies in an unrolled loop share one probe, which then gets all their bursts. */
	first = find_siblings(&path, at, &(struct probe){ 0 });
	probe = probe_of(&path.steps[first], ip, back <= SKID_INSTRUCTIONS ? PROBE_NEAR : 0);
	if (back == 1 && first == at)
		probe.flags |= PROBE_BLAMED;
	if (feeds_itself(&path, first) || follows_pointer(&path, first))
		probe.flags |= PROBE_CHASE;
	find_siblings(&path, first, &probe);
	return probe;
}

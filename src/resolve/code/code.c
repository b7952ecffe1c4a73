// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which instruction a sample belongs to, and what is remembered so as to decode it only once. */
#include "resolve/code/code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "resolve/code/lengths.h"
#include "resolve/code/targets.h"
#include "util/hashset.h"

/* Objects are untrusted: these bound the work that a huge function, or many, can cause. */
#define MAX_SWEPT_BYTES (32U << 20)	/* into one function */
#define OBJECT_ALLOWANCE (128ULL << 20) /* over all of them */
#define MAX_VERDICTS (1U << 16)
#define RUN_UP_BYTES 64
#define UPDATE_BYTES 32 /* room for a load, some arithmetic and a store */

/* Where decoding may begin. The op of a timer sample is an estimate; its data address is not. */
enum rigour { FROM_NEARBY, FROM_START };

/* What is known of one function. */
struct body {
	uint64_t start, end;
	uint8_t *starts;  /* a bit for each byte below .swept: an instruction starts there */
	uint8_t *targets; /* likewise for branch targets; NULL if they are not known */
	uint32_t swept;
	uint32_t starts_size;
	bool surveyed;
};

/* A blame as it is cached: small enough to stand in for the pointer of a hashset. */
union verdict {
	struct {
		uint8_t back; /* from the IP to the instruction */
		uint8_t op;
		uint8_t locked; /* with VERDICT_SET, so that the pointer is never NULL */
		uint8_t size;
	};
	void *item;
};

#define VERDICT_SET 0x80

struct code {
	struct text text;
	struct lengths lengths;
	struct hashset bodies;	       /* by start */
	struct hashset after, faulted; /* verdicts by IP, for each rule */
	size_t body_memory;
};

/* The instruction that a timer sample belongs to. */
struct culprit {
	uint8_t buffer[2 * MAX_INSTRUCTION_BYTES];
	struct walk walk; /* if it had to be swept to, its bytes are here already */
	struct bytes bytes;
	struct effect effect;
	struct body *body; /* NULL if the instruction is the one at the IP */
};

int code_new(const struct code_source *source, struct code **out)
{
	static const struct isa *const isas[] = { &isa_x86_64, &isa_i386 };
	struct code *code;

	for (size_t i = 0; i < ARRAY_SIZE(isas); i++) {
		if (isas[i]->machine != source->machine)
			continue;
		code = calloc(1, sizeof(*code));
		if (!code)
			return -ENOMEM;
		code->text = (struct text){ *source, isas[i], OBJECT_ALLOWANCE };
		*out = code;
		return 0;
	}
	return -ENOTSUP;
}

static void body_free(void *item)
{
	struct body *body = item;

	free(body->starts);
	free(body->targets);
	free(body);
}

void code_free(struct code *code)
{
	if (!code)
		return;
	hashset_clear(&code->bodies, body_free);
	hashset_clear(&code->after, NULL);
	hashset_clear(&code->faulted, NULL);
	lengths_release(&code->lengths);
	free(code);
}

size_t code_memory(const struct code *code)
{
	size_t slots = code->bodies.capacity + code->after.capacity + code->faulted.capacity;

	return sizeof(*code) + code->body_memory + lengths_memory(&code->lengths) +
	       slots * sizeof(struct hashset_slot);
}

static bool same_extent(const void *item, const void *key)
{
	const struct body *body = item, *wanted = key;

	return body->start == wanted->start && body->end == wanted->end;
}

static int body_around(struct code *code, uint64_t ip, struct body **out)
{
	const struct code_source *source = &code->text.source;
	struct body wanted = { 0 }, *body;

	if (source->function(source->ctx, ip, &wanted.start, &wanted.end) || ip < wanted.start ||
	    ip >= wanted.end || ip - wanted.start > MAX_SWEPT_BYTES)
		return -ENOENT;
	body = hashset_find(&code->bodies, hash_number(wanted.start), same_extent, &wanted);
	if (!body) {
		body = malloc(sizeof(*body));
		if (!body || hashset_add(&code->bodies, hash_number(wanted.start), body)) {
			free(body);
			return -ENOMEM;
		}
		*body = wanted;
		code->body_memory += sizeof(*body);
	}
	*out = body;
	return 0;
}

static int grow_starts(struct code *code, struct body *body, uint64_t offset)
{
	size_t whole = (body->end - body->start) / 8 + 1;
	size_t size = MIN(whole, MAX(offset / 8 * 2, 512));
	uint8_t *starts;

	if (offset / 8 < body->starts_size)
		return 0;
	starts = realloc(body->starts, size);
	if (!starts)
		return -ENOMEM;
	memset(starts + body->starts_size, 0, size - body->starts_size);
	code->body_memory += size - body->starts_size;
	body->starts = starts;
	body->starts_size = size;
	return 0;
}

/* Finds the instructions that start at or before @address, going on from the last call. */
static int sweep(struct code *code, struct body *body, uint64_t address, struct walk *walk)
{
	uint64_t offset = address - body->start, at = body->swept;

	if (offset < body->swept)
		return 0;
	if (grow_starts(code, body, offset))
		return -ENOMEM;
	walk_start(walk, &code->text, body->start + body->swept,
		   address + MIN(body->end - address, MAX_INSTRUCTION_BYTES));
	while (at <= offset && walk_ready(walk)) {
		unsigned int length =
			lengths_get(&code->lengths, code->text.isa, &walk->bytes) ?: 1;

		walk_advance(walk, length);
		bit_set(body->starts, at);
		at += length;
	}
	body->swept = at;
	return at > offset ? 0 : -ENOENT;
}

static struct bytes fetch(struct code *code, uint64_t address, uint8_t *buffer, size_t size)
{
	ssize_t got = code->text.source.read(code->text.source.ctx, address, buffer, size);

	return (struct bytes){ buffer, MAX(got, 0), address };
}

/*
 * Decoding that starts inside an instruction falls into step within a few more, so a short run-up
 * that ends exactly at @ip saves sweeping a long function. Returns the last length, or 0 in doubt.
 */
static int run_up(struct code *code, const struct body *body, uint64_t ip, struct walk *walk)
{
	unsigned int length = 0;

	walk_start(walk, &code->text, ip - RUN_UP_BYTES,
		   ip + MIN(body->end - ip, MAX_INSTRUCTION_BYTES));
	while (walk->bytes.address < ip && walk_ready(walk)) {
		length = lengths_get(&code->lengths, code->text.isa, &walk->bytes);
		if (!length && ip - walk->bytes.address < RUN_UP_BYTES - MAX_INSTRUCTION_BYTES)
			return 0;
		walk_advance(walk, length ?: 1);
	}
	return walk->bytes.address == ip ? (int)length : 0;
}

/* The length of the instruction that ends at @ip; 0 at the function's start, or -errno. */
static int step_back(struct code *code, uint64_t ip, enum rigour rigour, struct body **body,
		     struct walk *walk)
{
	int back = 1, ret = body_around(code, ip, body);
	uint64_t offset;

	if (ret)
		return ret;
	offset = ip - (*body)->start;
	if (rigour == FROM_NEARBY && offset > (*body)->swept + 2 * RUN_UP_BYTES) {
		ret = run_up(code, *body, ip, walk);
		if (ret)
			return ret;
	}
	ret = sweep(code, *body, ip, walk);
	if (ret)
		return ret;
	/* The CPU ran an instruction that we did not see, so data among the code has misled us. */
	if (!bit_test((*body)->starts, offset))
		return -EILSEQ;
	if (!offset)
		return 0;
	while (!bit_test((*body)->starts, offset - back))
		back++;
	return back;
}

/* A timer interrupt is taken when the slow instruction retires, so the IP stands behind it. */
static int find_culprit(struct code *code, uint64_t ip, enum rigour rigour, struct culprit *culprit)
{
	const struct isa *isa = code->text.isa;
	struct bytes before;
	size_t back;
	int ret;

	walk_start(&culprit->walk, &code->text, 0, 0);
	ret = step_back(code, ip, rigour, &culprit->body, &culprit->walk);
	back = MAX(ret, 0);
	before = walk_look_back(&culprit->walk, ip - back);
	if (ret < 0 || before.size < back + MAX_INSTRUCTION_BYTES)
		before = fetch(code, ip - back, culprit->buffer, back + MAX_INSTRUCTION_BYTES);
	if (before.size <= back)
		return -ENOENT;
	culprit->bytes = (struct bytes){ before.at + back, before.size - back, ip };
	if (isa->may_repeat(culprit->bytes) &&
	    !isa->effect(isa, culprit->bytes, &culprit->effect) &&
	    culprit->effect.kind == EFFECT_REPEAT) {
		culprit->body = NULL;
		return 0;
	}
	if (ret < 0)
		return ret;
	if (back && (isa->effect(isa, before, &culprit->effect) || culprit->effect.length != back))
		return -EILSEQ;
	if (!back || culprit->effect.kind == EFFECT_TRANSFER ||
	    culprit->effect.kind == EFFECT_PADDING) {
		culprit->effect = (struct effect){ .op = OP_NONE, .locked = LOCKED_NO };
		culprit->body = NULL;
	} else {
		culprit->bytes = before;
	}
	return 0;
}

static int judge(struct code *code, uint64_t ip, enum ip_rule rule, union verdict *verdict)
{
	struct culprit culprit;
	int ret;

	if (rule == IP_AFTER) {
		ret = find_culprit(code, ip, FROM_NEARBY, &culprit);
	} else {
		culprit.bytes = fetch(code, ip, culprit.buffer, MAX_INSTRUCTION_BYTES);
		ret = code->text.isa->effect(code->text.isa, culprit.bytes, &culprit.effect);
		/* Something was touched, or there would be no fault. */
		if (!ret && culprit.effect.op == OP_NONE)
			culprit.effect.op = OP_OTHER;
	}
	verdict->op = ret ? OP_OTHER : culprit.effect.op;
	verdict->locked = VERDICT_SET | (ret ? LOCKED_UNKNOWN : culprit.effect.locked);
	verdict->size = ret ? 0 : culprit.effect.size;
	verdict->back = ret ? 0 : ip - culprit.bytes.address;
	return ret;
}

struct blame code_blame(struct code *code, uint64_t ip, enum ip_rule rule)
{
	struct hashset *verdicts = rule == IP_AFTER ? &code->after : &code->faulted;
	union verdict verdict;

	if (rule == IP_AS_IS)
		return (struct blame){ ip, OP_OTHER };
	verdict.item = hashset_find(verdicts, hash_number(ip), NULL, NULL);
	if (!verdict.item && judge(code, ip, rule, &verdict) != -ENOMEM) {
		if (verdicts->count == MAX_VERDICTS)
			hashset_clear(verdicts, NULL);
		/* Without room, the address is only decoded again. */
		hashset_add(verdicts, hash_number(ip), verdict.item);
	}
	return (struct blame){ ip - verdict.back, verdict.op, verdict.locked & ~VERDICT_SET,
			       verdict.size };
}

/* Whether control reaches @ip from the instruction before it and from nowhere else. */
static bool has_one_way_in(struct code *code, struct body *body, uint64_t ip)
{
	if (!body->surveyed && body->end - body->start <= MAX_SURVEYED_BYTES) {
		size_t size = (body->end - body->start) / 8 + 1;
		uint8_t *targets = calloc(size, 1);
		int ret = targets ? targets_find(&code->text, body->start, body->end, targets) :
				    -ENOMEM;

		body->surveyed = ret != -ENOMEM;
		if (ret) {
			free(targets);
			return false;
		}
		body->targets = targets;
		code->body_memory += size;
	}
	return body->targets && !bit_test(body->targets, ip - body->start);
}

struct recipe code_recipe(struct code *code, uint64_t ip)
{
	struct recipe recipe, unknown = { .base = RECIPE_NO_REGISTER, .index = RECIPE_NO_REGISTER };
	const struct isa *isa = code->text.isa;
	uint8_t ahead[UPDATE_BYTES];
	struct culprit culprit;

	if (find_culprit(code, ip, FROM_START, &culprit))
		return unknown;
	unknown.code_size = culprit.effect.length;
	unknown.code_start = (int8_t)(culprit.bytes.address - ip);
	memcpy(unknown.code, culprit.bytes.at, unknown.code_size);
	if (culprit.effect.op == OP_NONE ||
	    isa->recipe(isa, culprit.bytes, !culprit.body, &recipe) ||
	    (culprit.body && !has_one_way_in(code, culprit.body, ip)))
		return unknown;
	if (culprit.effect.op == OP_LOAD &&
	    isa->updates(isa, fetch(code, culprit.bytes.address, ahead, sizeof(ahead))))
		recipe.flags |= RECIPE_UPDATE;
	recipe.code_size = unknown.code_size;
	recipe.code_start = unknown.code_start;
	memcpy(recipe.code, unknown.code, sizeof(recipe.code));
	return recipe;
}

int code_disassemble(struct code *code, uint64_t address, struct instruction *instruction)
{
	uint8_t buffer[MAX_INSTRUCTION_BYTES];
	struct bytes bytes = fetch(code, address, buffer, sizeof(buffer));

	if (!bytes.size)
		return -ENOENT;
	*instruction = (struct instruction){ .address = address, .size = 1 };
	if (code->text.isa->describe(code->text.isa, bytes, instruction))
		snprintf(instruction->text, sizeof(instruction->text), ".byte 0x%02x", buffer[0]);
	return 0;
}

uint64_t code_rewind(struct code *code, uint64_t address, unsigned int count)
{
	struct body *body;
	struct walk walk;
	int back;

	while (count-- && (back = step_back(code, address, FROM_START, &body, &walk)) > 0)
		address -= back;
	return address;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which instruction a sample belongs to. */
#include "arch/code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/opcode_cache.h"
#include "arch/probe_plan.h"
#include "arch/targets.h"
#include "util/array.h"
#include "util/hashset.h"

/* Objects are untrusted: these bound the work that a huge function, or many, can cause. */
#define MAX_SWEPT_BYTES (32U << 20)	/* into one function */
#define OBJECT_ALLOWANCE (128ULL << 20) /* swept, over all of them */
#define RUN_UP_BYTES 64
#define RUN_UP_INSTRUCTIONS 16
#define UPDATE_BYTES 32 /* room for a load, some arithmetic and a store */

/* Where decoding may begin. The op of a timer sample is an estimate; its data address is not. */
enum decode_from { FROM_NEARBY, FROM_START };

/* What is known of one function. */
struct function_body {
	uint64_t start, end;
	uint8_t *starts;  /* a bit for each byte below .swept: an instruction starts there */
	uint8_t *targets; /* likewise for branch targets; NULL if they are not known */
	uint32_t swept;
	size_t starts_size;
	bool searched;
};

struct code {
	struct code_reader reader;
	struct opcode_cache opcodes;
	struct hashset bodies; /* by start */
	uint64_t last_ip;      /* the latest that was decoded up to */
};

/* The instruction that a timer sample belongs to. */
struct blamed_instruction {
	uint8_t buffer[RUN_UP_BYTES + MAX_INSTRUCTION_BYTES];
	struct bytes bytes;
	struct effect effect;
	struct function_body
		*body; /* FROM_START only; NULL if the instruction is the one at the IP */
};

static const struct isa *isa_of(unsigned int machine)
{
	static const struct isa *const isas[] = { &isa_x86_64, &isa_i386, &isa_arm64 };

	for (size_t i = 0; i < ARRAY_SIZE(isas); i++)
		if (isas[i]->machine == machine)
			return isas[i];
	return NULL;
}

int code_plt_stub(const struct code_source *source, uint64_t section, uint64_t address,
		  struct plt_stub *stub)
{
	const struct isa *isa = isa_of(source->machine);

	return isa ? isa->plt_stub(source, section, address, stub) : -ENOTSUP;
}

int code_new(const struct code_source *source, struct code **out)
{
	const struct isa *isa = isa_of(source->machine);
	struct code *code = isa ? calloc(1, sizeof(*code)) : NULL;

	if (!code)
		return isa ? -ENOMEM : -ENOTSUP;
	code->reader = (struct code_reader){ *source, isa, OBJECT_ALLOWANCE };
	*out = code;
	return 0;
}

static void body_free(void *item)
{
	struct function_body *body = item;

	free(body->starts);
	free(body->targets);
	free(body);
}

void code_free(struct code *code)
{
	if (!code)
		return;
	hashset_clear(&code->bodies, body_free);
	opcode_cache_release(&code->opcodes);
	free(code);
}

static bool same_extent(const void *item, const void *key)
{
	const struct function_body *body = item, *wanted = key;

	return body->start == wanted->start && body->end == wanted->end;
}

static struct function_body *get_body(struct code *code, const struct function_body *wanted)
{
	struct function_body *body = hashset_get(&code->bodies, hash_number(wanted->start),
						 same_extent, wanted, sizeof(*body));

	if (body && !body->end)
		*body = *wanted;
	return body;
}

static int grow_starts(struct function_body *body, uint64_t offset)
{
	size_t old_size = body->starts_size;

	if (array_reserve(&body->starts, &body->starts_size, offset / 8 + 1, 1))
		return -ENOMEM;
	memset(body->starts + old_size, 0, body->starts_size - old_size);
	return 0;
}

/* Finds the instructions that start at or before @address, going on from the last call. */
static int sweep(struct code *code, struct function_body *body, uint64_t address)
{
	uint64_t offset = address - body->start, at = body->swept;
	struct walk walk;

	if (offset < body->swept)
		return 0;
	/* The last instruction may reach past @address, and .starts must cover all that is swept.
	 */
	if (grow_starts(body, offset + MAX_INSTRUCTION_BYTES))
		return -ENOMEM;
	walk_start(&walk, &code->reader, body->start + body->swept,
		   address + MIN(body->end - address, MAX_INSTRUCTION_BYTES));
	while (at <= offset && walk_ready(&walk)) {
		unsigned int length =
			opcode_cache_length(&code->opcodes, code->reader.isa, &walk.bytes) ?: 1;

		walk_advance(&walk, length);
		bit_set(body->starts, at);
		at += length;
	}
	body->swept = at;
	return at > offset ? 0 : -ENOENT;
}

static struct bytes fetch(struct code *code, uint64_t address, uint8_t *buffer, size_t size)
{
	ssize_t got = code->reader.source.read(code->reader.source.ctx, address, buffer, size);

	return (struct bytes){ buffer, MAX(got, 0), address };
}

/*
 * Decoding that starts inside an instruction falls into step within a few more, so a short run-up
 * that ends exactly at @ip saves sweeping a long function. Returns the last length, or 0 in doubt.
 */
static int run_up(struct code *code, struct bytes bytes, uint64_t ip)
{
	uint64_t in_step = bytes.address + MAX_INSTRUCTION_BYTES;
	unsigned int length = 0;

	for (; bytes.address < ip; bytes = bytes_skip(bytes, length ?: 1)) {
		length = opcode_cache_length(&code->opcodes, code->reader.isa, &bytes);
		if (!length && bytes.address > in_step)
			return 0;
	}
	return bytes.address == ip ? (int)length : 0;
}

static int find_function(struct code *code, uint64_t ip, struct function_body *function)
{
	const struct code_source *source = &code->reader.source;

	*function = (struct function_body){ 0 };
	if (source->function(source->ctx, ip, &function->start, &function->end) ||
	    ip < function->start || ip >= function->end || ip - function->start > MAX_SWEPT_BYTES)
		return -ENOENT;
	return 0;
}

/* The length of the instruction that ends at @ip; 0 at the function's start, or -errno. */
static int step_back(struct code *code, const struct function_body *function, uint64_t ip,
		     struct function_body **body)
{
	uint64_t offset = ip - function->start;
	unsigned int width = code->reader.isa->width;
	int back = 1, ret;

	if (!offset)
		return 0;
	*body = get_body(code, function);
	if (*body && width)
		return offset % width ? -EILSEQ : (int)width;
	ret = *body ? sweep(code, *body, ip) : -ENOMEM;
	if (ret)
		return ret;
	/* The CPU ran an instruction that we did not see, so data among the code has misled us. */
	if (!bit_test((*body)->starts, offset))
		return -EILSEQ;
	while (!bit_test((*body)->starts, offset - back))
		back++;
	return back;
}

/* Where a sweep has been, a run-up must not blame another instruction than a recipe describes. */
static bool is_swept(const struct code *code, const struct function_body *function, uint64_t ip)
{
	const struct function_body *body =
		hashset_find(&code->bodies, hash_number(function->start), same_extent, function);
	uint64_t offset = ip - function->start;

	return body && offset < body->swept && bit_test(body->starts, offset);
}

/* A timer interrupt is taken when the slow instruction retires, so the IP stands behind it. */
static int find_blamed(struct code *code, uint64_t ip, enum decode_from from,
		       struct blamed_instruction *blamed)
{
	const struct isa *isa = code->reader.isa;
	struct function_body function;
	int back = find_function(code, ip, &function);
	size_t lead = back ? 0 : MIN(ip - function.start, RUN_UP_BYTES);
	struct bytes around = fetch(code, ip - lead, blamed->buffer, lead + MAX_INSTRUCTION_BYTES);
	uint64_t known;

	blamed->body = NULL;
	if (around.size <= lead)
		return -ENOENT;
	blamed->bytes = bytes_skip(around, lead);
	if (isa->may_repeat(blamed->bytes) &&
	    !opcode_cache_effect(&code->opcodes, isa, &blamed->bytes, &blamed->effect) &&
	    blamed->effect.kind == EFFECT_REPEAT)
		return 0;
	/* Samples come in order of address, and the CPU showed that an instruction starts at each.
	 */
	known = code->last_ip - around.address;
	if (!back && from == FROM_NEARBY && !is_swept(code, &function, ip))
		back = run_up(code, bytes_skip(around, known < lead ? known : 0), ip);
	back = back ?: step_back(code, &function, ip, &blamed->body);
	if (back < 0)
		return back;
	around = bytes_skip(around, lead - back);
	if (back && (opcode_cache_effect(&code->opcodes, isa, &around, &blamed->effect) ||
		     blamed->effect.length != (unsigned int)back))
		return -EILSEQ;
	if (!back || blamed->effect.kind == EFFECT_TRANSFER ||
	    blamed->effect.kind == EFFECT_PADDING) {
		blamed->effect = (struct effect){ .op = OP_NONE, .locked = LOCKED_NO };
		blamed->body = NULL;
	} else {
		blamed->bytes = around;
	}
	return 0;
}

/* No CPU stops inside an instruction, so the last byte of a call can stand for the call. */
static struct probe find_call(struct code *code, uint64_t ip)
{
	struct function_body function, *body;
	int back = find_function(code, ip, &function) ?: step_back(code, &function, ip + 1, &body);

	return back > 1 ? probe_plan_call(&code->reader, ip + 1 - back, ip) : (struct probe){ 0 };
}

struct blame code_blame(struct code *code, uint64_t ip, enum ip_rule rule)
{
	struct blamed_instruction blamed;
	struct effect *effect = &blamed.effect;
	int ret = -ENOENT;

	if (rule == IP_AFTER) {
		ret = find_blamed(code, ip, FROM_NEARBY, &blamed);
		code->last_ip = ret ? 0 : ip;
	} else if (rule == IP_FAULT || rule == IP_ON) {
		blamed.bytes = fetch(code, ip, blamed.buffer, MAX_INSTRUCTION_BYTES);
		ret = opcode_cache_effect(&code->opcodes, code->reader.isa, &blamed.bytes, effect);
		/* Something was touched, or there would be no fault. */
		if (!ret && rule == IP_FAULT && effect->op == OP_NONE)
			effect->op = OP_OTHER;
	}
	if (ret == -EILSEQ && rule == IP_AFTER) {
		struct probe call = find_call(code, ip);

		if (call.flags)
			return (struct blame){ ip + call.offset, OP_LOAD, LOCKED_NO,
					       call.recipe.size };
	}
	if (ret)
		return (struct blame){ ip, OP_OTHER, LOCKED_UNKNOWN };
	return (struct blame){ blamed.bytes.address, effect->op, effect->locked, effect->size };
}

/* Whether control reaches @ip from the instruction before it and from nowhere else. */
static bool has_one_way_in(struct code *code, struct function_body *body, uint64_t ip)
{
	if (!body->searched && body->end - body->start <= MAX_SEARCHED_BYTES) {
		size_t size = (body->end - body->start) / 8 + 1;
		uint8_t *targets = calloc(size, 1);
		int ret = targets ? targets_find(&code->reader, body->start, body->end, targets) :
				    -ENOMEM;

		body->searched = ret != -ENOMEM;
		if (ret) {
			free(targets);
			return false;
		}
		body->targets = targets;
	}
	return body->targets && !bit_test(body->targets, ip - body->start);
}

struct recipe code_recipe(struct code *code, uint64_t ip)
{
	struct recipe recipe, unknown = { .base = RECIPE_NO_REGISTER, .index = RECIPE_NO_REGISTER };
	const struct isa *isa = code->reader.isa;
	uint8_t ahead[UPDATE_BYTES];
	struct blamed_instruction blamed;

	if (find_blamed(code, ip, FROM_START, &blamed))
		return unknown;
	unknown.code_size = blamed.effect.length;
	unknown.code_start = (int8_t)(blamed.bytes.address - ip);
	memcpy(unknown.code, blamed.bytes.at, unknown.code_size);
	if (blamed.effect.op == OP_NONE || isa->recipe(isa, blamed.bytes, !blamed.body, &recipe) ||
	    (blamed.body && !has_one_way_in(code, blamed.body, ip)))
		return unknown;
	if (blamed.effect.op == OP_LOAD &&
	    isa->updates(isa, fetch(code, blamed.bytes.address, ahead, sizeof(ahead))))
		recipe.flags |= RECIPE_UPDATE;
	recipe.code_size = unknown.code_size;
	recipe.code_start = unknown.code_start;
	memcpy(recipe.code, unknown.code, sizeof(recipe.code));
	return recipe;
}

struct probe code_probe(struct code *code, uint64_t ip)
{
	struct function_body function, *body;
	int back = find_function(code, ip, &function) ?: step_back(code, &function, ip, &body);
	const struct isa *isa = code->reader.isa;
	struct probe probe;

	if (back == -EILSEQ && (probe = find_call(code, ip)).flags)
		return probe;
	probe = probe_plan(&code->reader, &code->opcodes,
			   code_rewind(code, ip, RUN_UP_INSTRUCTIONS), ip);
	if (probe.flags & PROBE_VALID && isa->may_stop &&
	    !isa->may_stop(&code->reader.source, ip + probe.offset))
		return (struct probe){ 0 };
	if (back)
		probe.flags &= ~PROBE_ENTRY;
	return probe;
}

struct recipe code_recipe_on(struct code *code, uint64_t ip)
{
	const struct isa *isa = code->reader.isa;
	uint8_t buffer[UPDATE_BYTES];
	struct bytes bytes = fetch(code, ip, buffer, sizeof(buffer));
	struct operation operation;

	if (isa->operation(isa, bytes, &operation))
		return (struct recipe){ .base = RECIPE_NO_REGISTER, .index = RECIPE_NO_REGISTER };
	if (operation.op == OP_NONE)
		operation.recipe.flags = 0;
	if (operation.op == OP_LOAD && isa->updates(isa, bytes))
		operation.recipe.flags |= RECIPE_UPDATE;
	return operation.recipe;
}

/* A CPU that finished the instruction would have shown the next one. */
struct probe code_probe_on(struct code *code, uint64_t ip)
{
	uint8_t buffer[MAX_INSTRUCTION_BYTES];
	struct bytes bytes = fetch(code, ip, buffer, sizeof(buffer));
	struct effect effect;
	struct probe probe;

	if (opcode_cache_effect(&code->opcodes, code->reader.isa, &bytes, &effect))
		return (struct probe){ 0 };
	if (effect.kind == EFFECT_PLAIN) {
		probe = code_probe(code, ip + effect.length);
		probe.offset += (int)effect.length;
	} else {
		probe = code_probe(code, ip);
		probe.flags &= effect.kind == EFFECT_REPEAT ? ~0 : ~PROBE_BLAMED;
	}
	return probe.flags & PROBE_VALID ? probe : (struct probe){ 0 };
}

int code_disassemble(struct code *code, uint64_t address, struct instruction *instruction)
{
	uint8_t buffer[MAX_INSTRUCTION_BYTES];
	struct bytes bytes = fetch(code, address, buffer, sizeof(buffer));

	if (!bytes.size)
		return -ENOENT;
	*instruction = (struct instruction){ .address = address, .size = 1 };
	if (code->reader.isa->describe(code->reader.isa, bytes, instruction))
		snprintf(instruction->text, sizeof(instruction->text), ".byte 0x%02x", buffer[0]);
	return 0;
}

uint64_t code_rewind(struct code *code, uint64_t address, unsigned int count)
{
	struct function_body function, *body;
	int back;

	while (count-- && !find_function(code, address, &function) &&
	       (back = step_back(code, &function, address, &body)) > 0)
		address -= back;
	return address;
}

int code_steps(struct code *code, uint64_t start, uint64_t end, struct steps *steps)
{
	/* The caller bounds the size, and may come back for a function after any time. */
	struct code_reader reader = { code->reader.source, code->reader.isa, UINT64_MAX };
	uint8_t *targets = reader.isa->step ? calloc((end - start) / 8 + 1, 1) : NULL;
	struct walk walk;
	int ret = 0;

	if (!targets)
		return reader.isa->step ? -ENOMEM : -ENOTSUP;
	steps->convention = reader.isa->convention;
	steps->lost_targets |= !!targets_find_computed(&reader, start, end, targets);
	for (walk_start(&walk, &reader, start, end); !ret && walk_ready(&walk);) {
		struct code_step step;

		ret = reader.isa->step(reader.isa, walk.bytes, &step) ?:
			      array_reserve(&steps->at, &steps->capacity, steps->count + 1,
					    sizeof(step));
		if (ret)
			break;
		if (step.address != start && bit_test(targets, step.address - start))
			step.flags |= STEP_DISPATCHED;
		steps->at[steps->count++] = step;
		walk_advance(&walk, step.length);
	}
	free(targets);
	return ret ?: walk.bytes.address == end ? 0 : -EILSEQ;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which access is probed for a sample, and what its code says of it. */
#include <elf.h>
#include <string.h>

#include "unit.h"

#include "arch/code.h"

/* Each case is a function NAME with the labels NAME_probed and NAME_sampled. */
#define CASE(name, text)                                                                          \
	extern const char(name)[], name##_probed[], name##_sampled[], name##_end[];               \
	__asm__(".pushsection .rodata\n.intel_syntax noprefix\n" #name ":\n" text "\nret\n" #name \
		"_end: .zero 16\n.set " #name "_probed, 8b\n.set " #name                          \
		"_sampled, 9b\n.att_syntax\n.popsection")
#define PLAN(name) plan(name, name##_probed, name##_sampled, name##_end)

CASE(list, "1: 8: mov rax, [rax + 8]; 9: test rax, rax; jnz 1b");
CASE(indexes, "1: and eax, 0xfff; 8: mov eax, [rdi + 4 * rax]; 9: dec ecx; jnz 1b");
CASE(unoptimised, "1: mov rax, [rbp - 8]; 8: mov rax, [rax]; 9: mov [rbp - 8], rax; jmp 1b");
CASE(gather, "1: mov eax, [rsi + 4 * rcx]; 8: add rdx, [rdi + 8 * rax]; 9: dec rcx; jnz 1b");
CASE(member, "mov rax, [rdi + 16]; 8: mov rdx, [rax + 8]; 9: nop");
CASE(consumer, "8: mov rax, [rdi + 8 * rsi]; mov [rsp], rcx; inc rcx; add rdx, rax; 9: nop");
CASE(loop_head, "nop; 1: 9: inc rcx; 8: add rax, [rdi + 8 * rcx]; cmp rcx, rsi; jb 1b");
CASE(divides, "8: movsd xmm1, [rdi]; divsd xmm0, xmm1; 9: nop");
CASE(far_off, "1: 8: add rax, [rdi]; .rept 9; imul rdx, rdx; .endr; 9: jmp 1b");
CASE(callback, "1: 8: call [rcx]; 9: dec ebx; jnz 1b");
CASE(copies, "1: 8: add rax, [rdi]; add rax, [rdi + 8192]; 9: add rax, [rdi + 16384];"
	     "add rdi, 24576; dec ecx; jnz 1b");
CASE(variable, "1: 8: add rax, [rdi]; 9: add rdi, rsi; add rax, [rdi]; add rdi, rsi; jmp 1b");
CASE(fence, "8: mov [rdi], rax; mov [rsp + 8], rax; lock or qword ptr [rsp], 0; 9: nop");
CASE(mfence, "8: mov [rdi], rax; mov rcx, [rsi]; mfence; 9: nop");
CASE(atomic, "mov [rdi], rax; 8: lock add qword ptr [rsi], 1; 9: nop");
CASE(entry, "8: 9: lea rax, [rsi + 1]");
CASE(entry_loop, "8: 9: 1: dec ecx; jnz 1b");
CASE(through_memory, "nop; 8: .byte 0xff, 0x51; 9: .byte 24"); /* call [rcx + 24] */
CASE(through_register, "nop; 8: .byte 0xff; 9: .byte 0xd0");   /* call rax */
CASE(global, "8: mov rax, [rip + 0x100]; 9: nop");
CASE(string, "nop; 8: 9: rep stosq");
CASE(pushes, "8: push rbx; 9: nop");

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	*start = ((const uint64_t *)ctx)[0];
	*end = ((const uint64_t *)ctx)[1];
	return 0;
}

static ssize_t read_code(void *ctx, uint64_t address, void *buf, size_t size)
{
	const uint64_t *bounds = ctx;

	if (address < bounds[0] || address >= bounds[1])
		return -ENOENT;
	size = MIN(size, bounds[1] - address);
	memcpy(buf, (const void *)address, size);
	return (ssize_t)size;
}

static struct probe plan(const char *start, const char *probed, const char *sampled,
			 const char *end)
{
	uint64_t bounds[] = { (uintptr_t)start, (uintptr_t)end };
	const struct code_source source = { EM_X86_64, find_function, read_code, bounds };
	struct probe probe;
	struct code *code;

	assert_int_equal(code_new(&source, &code), 0);
	probe = code_probe(code, (uintptr_t)sampled);
	code_free(code);
	if (probe.flags & PROBE_VALID) {
		assert_int_equal(probe.offset, probed - sampled);
		assert_memory_equal(probe.recipe.code, probed, probe.recipe.code_size);
	}
	return probe;
}

#define AT_ONCE (PROBE_VALID | PROBE_BLAMED | PROBE_NEAR)

static void a_chase_takes_its_address_from_the_last_load(void **state)
{
	assert_int_equal(PLAN(list).flags, AT_ONCE | PROBE_CHASE);
	assert_int_equal(PLAN(indexes).flags, AT_ONCE | PROBE_CHASE);
	assert_int_equal(PLAN(unoptimised).flags, AT_ONCE | PROBE_CHASE);
	assert_int_equal(PLAN(member).flags, AT_ONCE | PROBE_CHASE);
	assert_int_equal(PLAN(gather).flags, AT_ONCE);
}

static void a_sample_without_an_access_takes_the_one_that_it_waits_for(void **state)
{
	assert_int_equal(PLAN(consumer).flags, PROBE_VALID | PROBE_NEAR);
	assert_int_equal(PLAN(loop_head).flags, PROBE_VALID | PROBE_NEAR);
	assert_int_equal(PLAN(far_off).flags, PROBE_VALID);
	assert_int_equal(PLAN(divides).flags, 0);
	assert_int_equal(PLAN(callback).flags, 0);
}

static void an_unrolled_loop_has_one_probe_that_knows_its_copies(void **state)
{
	struct probe probe = PLAN(copies);

	assert_int_equal(probe.flags, PROBE_VALID | PROBE_NEAR);
	assert_int_equal(probe.copies, 3);
	assert_int_equal(probe.siblings[0].displacement, 8192);
	probe = PLAN(variable);
	assert_int_equal(probe.copies, 2);
	assert_int_equal(probe.siblings[0].factors[0], 1);
	assert_int_equal(probe.siblings[0].factors[1], 0);
}

static void recipes_are_for_the_registers_before(void **state)
{
	assert_int_equal(PLAN(list).recipe.displacement, 8);
	assert_int_equal(PLAN(global).recipe.displacement, 0x100 + 7);
	assert_int_equal(PLAN(string).flags, AT_ONCE | PROBE_STRING);
	assert_int_equal(PLAN(string).siblings[0].factors[0], 8);
	assert_int_equal(PLAN(pushes).recipe.displacement, -8);
}

static void a_fence_waits_for_the_store_before_it(void **state)
{
	assert_int_equal(PLAN(fence).flags, AT_ONCE | PROBE_FENCED);
	assert_int_equal(PLAN(mfence).flags, AT_ONCE | PROBE_FENCED);
	assert_int_equal(PLAN(atomic).flags & PROBE_FENCED, 0);
}

static void a_sample_at_an_entry_belongs_to_a_call_through_memory(void **state)
{
	assert_int_equal(PLAN(entry).flags, PROBE_ENTRY);
	assert_int_equal(PLAN(entry_loop).flags, 0);
	assert_int_equal(PLAN(through_memory).flags, AT_ONCE | PROBE_CALL);
	assert_int_equal(PLAN(through_memory).recipe.displacement, 24);
	assert_int_equal(PLAN(through_register).flags, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chase_takes_its_address_from_the_last_load),
		cmocka_unit_test(a_sample_without_an_access_takes_the_one_that_it_waits_for),
		cmocka_unit_test(an_unrolled_loop_has_one_probe_that_knows_its_copies),
		cmocka_unit_test(a_fence_waits_for_the_store_before_it),
		cmocka_unit_test(a_sample_at_an_entry_belongs_to_a_call_through_memory),
		cmocka_unit_test(recipes_are_for_the_registers_before),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

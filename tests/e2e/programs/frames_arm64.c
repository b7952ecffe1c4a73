// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stops in every kind of frame, and writes what perf would record there: x0 to x30, sp and pc, the
 * size of the stack, and the stack.
 */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __aarch64__ /* linters read this file on any machine */
#define FRAME __attribute__((noinline, used, disable_tail_calls)) static void
#define STOP() __asm__ volatile("brk #0" : : : "memory")
#define RESTORER 0x04000000

static const char *stack_top;
static volatile int one = 1;

static void record(int number, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	uint64_t size = ((uintptr_t)stack_top - machine->sp) & ~7ULL;

	if (write(1, machine->regs, 33 * sizeof(uint64_t)) < 0 ||
	    write(1, &size, sizeof(size)) < 0 || write(1, (void *)machine->sp, size) < 0)
		_exit(1);
	machine->pc += 4;
}

FRAME leaf(void)
{
	STOP();
}

FRAME large(void)
{
	volatile char bytes[20000];

	bytes[one] = 1;
	leaf();
	STOP();
}

FRAME variable(void)
{
	*(volatile char *)alloca(one) = 1;
	large();
}

FRAME signalled(void)
{
	__asm__ volatile("udf #0");
}

void restorer(void);
void bare_leaf(void);
void pair_at_bottom(void (*callee)(void));
void undescribed(void (*callee)(void));
/* The vDSO's trampoline, a large frame as gcc makes them, and two functions without rules. */
__asm__(".text; nop; .type restorer, %function; restorer: mov x8, #139; svc #0;"
	".size restorer, . - restorer;"
	".type pair_at_bottom, %function; pair_at_bottom: .cfi_startproc;"
	"sub sp, sp, #4096; .cfi_def_cfa_offset 4096; stp x29, x30, [sp, #16];"
	".cfi_offset x29, -4080; .cfi_offset x30, -4072; add x29, sp, #16; blr x0;"
	"ldp x29, x30, [sp, #16]; add sp, sp, #4096; ret; .cfi_endproc;"
	".size pair_at_bottom, . - pair_at_bottom;"
	".type bare_leaf, %function; bare_leaf: b 2f; 1: ret; 2: udf #1; mov x1, x2; b 1b;"
	".size bare_leaf, . - bare_leaf;"
	".type undescribed, %function; undescribed: stp x29, x30, [sp, #-64]!; mov x29, sp; blr x0;"
	"ldp x29, x30, [sp], #64; ret; .size undescribed, . - undescribed");

FRAME through_undescribed(void)
{
	undescribed(leaf);
}

FRAME on_illegal(int number, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	/* udf #1 stands for an interrupt, which comes between two instructions. */
	if (*(const uint32_t *)machine->pc) {
		machine->pc += 4;
		record(number, info, context);
		machine->pc -= 4;
		return;
	}
	leaf();
	machine->pc += 4;
}

int main(int argc, char **argv)
{
	static char signal_stack[1 << 16];
	/* The C library would not pass on a trampoline of our own. */
	const uint64_t action[] = { (uintptr_t)on_illegal, SA_SIGINFO | RESTORER,
				    (uintptr_t)restorer, 0 };

	stack_top = (const char *)argv;
	sigaltstack(&(stack_t){ signal_stack, 0, sizeof(signal_stack) }, NULL);
	sigaction(
		SIGTRAP,
		&(struct sigaction){ .sa_sigaction = record, .sa_flags = SA_SIGINFO | SA_ONSTACK },
		NULL);
	syscall(SYS_rt_sigaction, SIGILL, action, NULL, sizeof(uint64_t));
	variable();
	signalled();
	bare_leaf();
	pair_at_bottom(leaf);
	if (argc > 1)
		through_undescribed();
	return 0;
}
#endif

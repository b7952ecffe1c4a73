// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes turns at every kind of frame, and is built without frame pointers. Usage: frames
 * CPU_SECONDS, or frames CPU_SECONDS LIBRARY... to load and call one library after the other.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used)) static void
#define PAGE 4096
#define LARGEST_PAGE 65536

static volatile unsigned long total;
static void (*generated)(void (*callee)(void));

FRAME spin(void)
{
	for (int i = 0; i < 500000; i++)
		total++;
}

FRAME large(void)
{
	volatile char bytes[100000];

	bytes[total % sizeof(bytes)] = 1;
	spin();
}

FRAME variable(void)
{
	*(volatile char *)alloca(total % 256 + 1) = 1;
	large();
}

/* An aligned variable beside alloca() has gcc store the CFA in the frame. */
FRAME realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));

	*(volatile char *)alloca(total % 256 + 1) = aligned[0] = 1;
	variable();
}

FRAME handler(int number)
{
	spin();
}

FRAME signalled(void)
{
	raise(SIGUSR1);
}

FRAME in_vdso(void)
{
	struct timespec now;

	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME in_kernel(void)
{
	for (int i = 0; i < 5000; i++)
		getppid();
}

FRAME faulting(void)
{
	static char pages[64 * PAGE] __attribute__((aligned(LARGEST_PAGE)));

	madvise(pages, sizeof(pages), MADV_DONTNEED);
	for (size_t i = 0; i < sizeof(pages); i += PAGE)
		((volatile char *)pages)[i] = 1;
}

FRAME through_jit(void)
{
	generated(spin);
}

FRAME deep(int levels) // NOLINT(misc-no-recursion)
{
	if (levels)
		deep(levels - 1);
	else
		spin();
}

static void *thread(void *unused)
{
	spin();
	return NULL;
}

/* The first has no call frame information and no frame pointer. The second is as OpenSSL's are. */
void undescribed(void);
void switched(void);
#ifdef __x86_64__
__asm__(".text; .type undescribed, @function; undescribed:"
	"push %rbp; xor %ebp, %ebp; call spin; pop %rbp; ret; .size undescribed, . - undescribed;"
	".type switched, @function; switched: .cfi_startproc;"
	"mov %rsp, %rax; .cfi_def_cfa_register %rax; sub $200, %rsp; and $-64, %rsp;"
	"mov %rax, 8(%rsp); .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8;"
	"call spin; mov 8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret;"
	".cfi_endproc; .size switched, . - switched");
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else
__asm__(".text; .type undescribed, %function; undescribed:"
	"stp x29, x30, [sp, #-16]!; mov x29, xzr; bl spin; ldp x29, x30, [sp], #16; ret;"
	".size undescribed, . - undescribed;"
	".type switched, %function; switched: .cfi_startproc; stp x29, x30, [sp, #-16]!;"
	"mov x29, sp; .cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8;"
	"sub x9, sp, #200; and sp, x9, #-64; bl spin; mov sp, x29; ldp x29, x30, [sp], #16; ret;"
	".cfi_endproc; .size switched, . - switched");
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
static const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

static void prepare(void)
{
	static char signal_stack[64 * PAGE];

	generated = memcpy(mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			   code, sizeof(code));
	__builtin___clear_cache((char *)generated, (char *)generated + sizeof(code));
	sigaltstack(&(stack_t){ signal_stack, 0, sizeof(signal_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
}

int main(int argc, char **argv)
{
	clock_t span = (clock_t)(strtod(argv[1], NULL) * CLOCKS_PER_SEC);
	pthread_t other;

	for (int i = 2; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		for (clock_t end = clock() + span; clock() < end;)
			((void (*)(void (*)(void)))dlsym(library, "visit"))(spin);
		dlclose(library);
	}
	for (prepare(); clock() < span;) {
		realigned();
		signalled();
		in_vdso();
		in_kernel();
		faulting();
		through_jit();
		deep(200);
		undescribed();
		switched();
		pthread_create(&other, NULL, thread, NULL);
		pthread_join(other, NULL);
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Runs code from unusual places. Usage: elsewhere MEMORY NAMING SECONDS. MEMORY is anon, shared,
 * memfd, file, data or, for a copy of own_loop() in its place, text. NAMING is map, fork, exit,
 * flush (a map that lacks the code until exit), dump or none. It prints the PID whose map it writes
 * once its code is in place.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define ALL (PROT_READ | PROT_WRITE | PROT_EXEC)

#ifdef __x86_64__
#define MACHINE EM_X86_64
#define COUNTDOWN "mov $0x100000, %ecx\n1: dec %ecx\njnz 1b\nret\n"
#else
#define MACHINE EM_AARCH64
#define COUNTDOWN "mov w9, #0x100000\n1: subs w9, w9, #1\nb.ne 1b\nret\n"
#endif

/* A page of its own, which counts down and returns. */
void own_loop(void);
__asm__(".pushsection .text.own, \"ax\"\n.balign 4096\n.type own_loop, @function\n"
	"own_loop: .cfi_startproc\n" COUNTDOWN
	".cfi_endproc\n.size own_loop, . - own_loop\n.balign 4096\n.popsection");

static void *place(const char *memory)
{
	static char data[2 * PAGE] __attribute__((aligned(PAGE))) = { 1 };
	int flags = MAP_SHARED, fd = -1;
	char copy[PAGE], *at = NULL;

	memcpy(copy, own_loop, PAGE);
	if (!strcmp(memory, "data"))
		return mprotect(data, PAGE, ALL) ? NULL : memcpy(data, copy, PAGE);
	if (!strcmp(memory, "memfd"))
		fd = memfd_create("code", 0);
	else if (!strcmp(memory, "file"))
		fd = open("code.bin", O_RDWR | O_CREAT, 0600);
	else
		flags = MAP_ANONYMOUS | (strcmp(memory, "shared") ? MAP_PRIVATE : MAP_SHARED);
	if (!strcmp(memory, "text"))
		at = (char *)own_loop;
	if (fd >= 0 && ftruncate(fd, PAGE))
		exit(1);
	return memcpy(mmap(at, PAGE, ALL, flags | (at ? MAP_FIXED : 0), fd, 0), copy, PAGE);
}

static void write_map(void *code)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	dprintf(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644), "%lx 10 compiled\n", (long)code);
}

static void write_dump(void *code)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), MACHINE, 0, getpid() };
	const struct {
		uint32_t kind, size;
		uint64_t time, ids, vma, start, code_size, index;
		char name[16], code[16];
	} load = { 0, sizeof(load), 0, 0, (long)code, (long)code, 16, 0, "compiled" };
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	fd = open(path, O_RDWR | O_CREAT, 0644);
	if (write(fd, header, sizeof(header)) < 0 || write(fd, &load, sizeof(load)) < 0)
		exit(1);
	if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		exit(1);
}

int main(int argc, char **argv)
{
	void (*code)(void) = place(argv[1]);
	const char *naming = argv[2];

	__builtin___clear_cache((char *)code, (char *)code + PAGE);
	if (!strcmp(naming, "map") || !strcmp(naming, "fork"))
		write_map(code);
	if (!strcmp(naming, "flush"))
		write_map(NULL);
	if (!strcmp(naming, "dump"))
		write_dump(code);
	if (!strcmp(naming, "fork") && fork())
		return wait(NULL) < 0;
	dprintf(STDERR_FILENO, "pid %d runs %d\n", strcmp(naming, "fork") ? getpid() : getppid(),
		getpid());
	while (clock() < strtod(argv[3], NULL) * CLOCKS_PER_SEC)
		for (int i = 0; i < 20; i++)
			code();
	if (!strcmp(naming, "exit") || !strcmp(naming, "flush"))
		write_map(code);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/vdso.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/host_system.h"
#include "track/procfs.h"
#include "util/channel.h"

/* Its section headers come last. */
static int copy_own(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	return header ?
		       memfd_with(header, header->e_shoff + header->e_shnum * header->e_shentsize) :
		       -ENOENT;
}

#define FREE_ADDRESS 0x10000000UL
#define MAX_DATA_PAGES 16
#define PAGE_BYTES 4096

/* The kernel maps another vDSO only into a process that has given up its own, data pages too. */
static _Noreturn void write_narrow_vdso(uint64_t start, uint64_t end, int fd)
{
	long size = munmap((void *)start, end - start) ?: host_map_narrow_vdso(FREE_ADDRESS);
	uint32_t magic;

	/* Some of the data pages ahead of it cannot be read, which only a system call survives. */
	for (uint64_t at = FREE_ADDRESS;
	     size > 0 && at < FREE_ADDRESS + MAX_DATA_PAGES * PAGE_BYTES; at += PAGE_BYTES)
		if (pwrite(fd, (void *)at, size, 0) == size &&
		    pread(fd, &magic, SELFMAG, 0) == SELFMAG && !memcmp(&magic, ELFMAG, SELFMAG))
			break;
	syscall(SYS_exit_group, 0);
	__builtin_unreachable();
}

static int copy_narrow(void)
{
	int maps = procfs_copy_mappings(getpid(), true, NULL), fd = memfd_with("", 0);
	struct mapping_reader reader = { maps < 0 ? NULL : fdopen(maps, "r") };
	uint64_t start = 0, end = 0;
	struct sideband record;
	pid_t child;

	while (procfs_next_mapping(&reader, &record)) {
		const char *name = raw_bytes(record.name);

		if (strcmp(name, "[vdso]") && strncmp(name, "[vvar", strlen("[vvar")))
			continue;
		start = start ?: record.mapping.start;
		end = record.mapping.start + record.mapping.size;
	}
	procfs_end_mappings(&reader);
	child = fd < 0 ? -1 : fork();
	if (!child)
		write_narrow_vdso(start, end, fd);
	if (child > 0)
		waitpid(child, NULL, 0);
	return fd;
}

int vdso_copy(bool narrow)
{
	if (!narrow)
		return copy_own();
	return host_map_narrow_vdso ? copy_narrow() : -ENOENT;
}

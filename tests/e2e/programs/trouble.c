// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Preloaded, it makes the symbolizer go wrong whenever that reads one file. The file named by
 * TROUBLE says how, and which: "crash|spin|hog INODE", or "fail INODE N" for an error in its Nth
 * read. "refuse" denies it its sandbox.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int orders = -1;

int seccomp_load(void *filter)
{
	char how = 0;

	orders = open(getenv("TROUBLE") ?: "", O_RDONLY);
	if (read(orders, &how, 1) == 1 && how == 'r')
		return -EPERM;
	return ((int (*)(void *))dlsym(RTLD_NEXT, "seccomp_load"))(filter);
}

ssize_t pread(int fd, void *buf, size_t size, off_t offset)
{
	char order[64] = "", *volatile block, *rest;
	static ino_t last;
	static long reads;
	struct stat st;

	if (syscall(SYS_pread64, orders, order, sizeof(order) - 1, 0) <= 0 || fstat(fd, &st) ||
	    st.st_ino != strtoull(strchr(order, ' '), &rest, 10))
		return syscall(SYS_pread64, fd, buf, size, offset);
	if (*order == 'f') {
		reads = last == st.st_ino ? reads + 1 : 1;
		last = st.st_ino;
		if (reads != strtol(rest, NULL, 10))
			return syscall(SYS_pread64, fd, buf, size, offset);
		errno = EIO;
		return -1;
	}
	while (*order == 's')
		block = NULL;
	/* If its limit lets it have a gigabyte, it reads on, and the test finds the names. */
	for (int i = 0; *order == 'h' && (block = malloc(1 << 20)); i++)
		if (i == 1024)
			return syscall(SYS_pread64, fd, buf, size, offset);
	_exit(1);
}

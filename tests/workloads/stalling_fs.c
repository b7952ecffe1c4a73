// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A FUSE file system in which every name is a copy of one program. It takes a request of the given
 * kind and then answers nothing, for as long as the file FLAG exists. It creates FLAG.hit then.
 * Usage: stalling_fs PROGRAM FOLDER FLAG getattr|open|read|flush
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_READ (128 << 10)

static const char *const kinds[] = { [FUSE_GETATTR] = "getattr",
				     [FUSE_OPEN] = "open",
				     [FUSE_READ] = "read",
				     [FUSE_FLUSH] = "flush" };

union reply {
	struct fuse_init_out init;
	struct fuse_entry_out entry;
	struct fuse_attr_out attr;
	struct fuse_open_out open;
	struct fuse_statfs_out statfs;
	char bytes[MAX_READ];
};

static struct fuse_attr attributes(uint64_t node, int program)
{
	return (struct fuse_attr){ .ino = node,
				   .size = lseek(program, 0, SEEK_END),
				   .mode = (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) | 0755,
				   .nlink = 1 };
}

/* The size of the reply, or -errno. */
static ssize_t answer(const struct fuse_in_header *in, int program, union reply *out)
{
	const struct fuse_read_in *wanted = (const void *)(in + 1);
	static int opens;

	switch (in->opcode) {
	case FUSE_INIT:
		out->init = (struct fuse_init_out){ FUSE_KERNEL_VERSION, 31, .max_write = 4096 };
		return sizeof(out->init);
	case FUSE_LOOKUP:
		out->entry = (struct fuse_entry_out){ 2, .attr = attributes(2, program) };
		return sizeof(out->entry);
	case FUSE_GETATTR:
		out->attr = (struct fuse_attr_out){ .attr = attributes(in->nodeid, program) };
		return sizeof(out->attr);
	case FUSE_OPEN:
		/* After the exec, reads go past the cache: whoever waits for one cannot be killed.
		 */
		out->open = (struct fuse_open_out){ 0, FOPEN_KEEP_CACHE |
							       (opens++ ? FOPEN_DIRECT_IO : 0) };
		return sizeof(out->open);
	case FUSE_READ:
		return pread(program, out, wanted->size, (off_t)wanted->offset);
	case FUSE_STATFS:
		out->statfs = (struct fuse_statfs_out){ 0 };
		return sizeof(out->statfs);
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		return 0;
	default:
		return -ENOSYS;
	}
}

static void stall(const char *flag)
{
	char hit[256];

	snprintf(hit, sizeof(hit), "%s.hit", flag);
	for (; !access(flag, F_OK); usleep(50000))
		close(creat(hit, 0644));
}

int main(int argc, char **argv)
{
	static struct fuse_in_header in[FUSE_MIN_READ_BUFFER];
	static union reply out;
	int device = open("/dev/fuse", O_RDWR), program = argc == 5 ? open(argv[1], O_RDONLY) : -1;
	char options[128];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,max_read=%d",
		 device, MAX_READ);
	if (program < 0 || mount("stalling", argv[2], "fuse", 0, options))
		return 1;
	while (read(device, in, sizeof(in)) > 0) {
		ssize_t size = answer(in, program, &out);
		struct fuse_out_header header = { sizeof(header) + (size < 0 ? 0 : size),
						  size < 0 ? (int)size : 0, in->unique };
		struct iovec parts[] = { { &header, sizeof(header) },
					 { &out, header.len - sizeof(header) } };

		if (in->opcode <= FUSE_FLUSH && kinds[in->opcode] &&
		    !strcmp(kinds[in->opcode], argv[4]))
			stall(argv[3]);
		if (in->opcode != FUSE_FORGET && writev(device, parts, 2) < 0 && errno != ENOENT)
			return 1;
	}
	return 0;
}

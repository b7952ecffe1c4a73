// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/channel.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

int channel_send(int channel, const void *message, size_t size, const int *fds, size_t count,
		 int flags)
{
	uint64_t places = 0;
	struct iovec parts[] = { { &places, sizeof(places) }, { (void *)message, size } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union rights rights = { .bytes = { 0 } };
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		if (fds[i] < 0)
			continue;
		places |= 1ULL << i;
		memcpy(rights.bytes + CMSG_LEN(used), &fds[i], sizeof(int));
		used += sizeof(int);
	}
	if (used) {
		rights.header = (struct cmsghdr){ CMSG_LEN(used), SOL_SOCKET, SCM_RIGHTS };
		header.msg_control = &rights;
		header.msg_controllen = CMSG_SPACE(used);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &header, flags | MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

ssize_t channel_receive(int channel, void *message, size_t size, int *fds, size_t count, int flags)
{
	uint64_t places = 0;
	union rights rights;
	struct iovec parts[] = { { &places, sizeof(places) }, { message, size } };
	/* The kernel discards the descriptors that find no room. */
	struct msghdr header = { NULL,	  0,
				 parts,	  ARRAY_SIZE(parts),
				 &rights, CMSG_LEN(count * sizeof(int)) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(channel, &header, flags | MSG_CMSG_CLOEXEC));
	size_t at = CMSG_LEN(0),
	       end = got > 0 && header.msg_controllen ? rights.header.cmsg_len : 0;

	for (size_t i = 0; i < count; i++) {
		fds[i] = -1;
		if (at < end && (places >> i & 1)) {
			memcpy(&fds[i], rights.bytes + at, sizeof(int));
			at += sizeof(int);
		}
	}
	if (got < 0)
		return errno == ECONNRESET ? -EPIPE : -errno;
	return got < (ssize_t)sizeof(places) ? -EPIPE : got - (ssize_t)sizeof(places);
}

void close_fds(int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (fds[i] >= 0)
			close(fds[i]);
		fds[i] = -1;
	}
}

int memfd_with(const void *bytes, size_t size)
{
	int fd = memfd_create("memlens", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (pwrite(fd, bytes, size, 0) == (ssize_t)size)
		return fd;
	close(fd);
	return -ENOMEM;
}

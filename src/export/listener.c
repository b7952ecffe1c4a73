// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/listener.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/parse.h"

/* Splits the address in place. An empty host is every address. */
static bool split_address(char *address, const char **host, uint64_t *port)
{
	char *colon = strrchr(address, ':');

	*host = colon ? address : "127.0.0.1";
	if (colon)
		*colon = '\0';
	if (colon && address[0] == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		++*host;
	} else if (strpbrk(*host, ":/[]")) {
		return false;
	}
	return !parse_count(colon ? colon + 1 : address, port) && *port <= UINT16_MAX;
}

static int listen_at(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), ret;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (address->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

static int listen_on(const char *host, const char *port, struct error *err)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
	int fd = getaddrinfo(host, port, &hints, &found);

	if (fd)
		return fail(err, -EINVAL, "%s; give one of this machine's addresses",
			    gai_strerror(fd));
	fd = listen_at(found);
	freeaddrinfo(found);
	if (fd >= 0)
		return fd;
	errno = -fd;
	return fail(err, fd, "%m; %s",
		    fd == -EADDRINUSE ? "stop what listens there, or choose another port" :
		    fd == -EACCES     ? "choose a port from 1024 up" :
					"give one of this machine's addresses");
}

int listener_open(struct listener *listener, const char *address, struct error *err)
{
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char copy[NI_MAXHOST];
	const char *host;
	uint64_t port;

	listener->fd = -1;
	snprintf(copy, sizeof(copy), "%s", address);
	if (!split_address(copy, &host, &port))
		return fail_usage(
			err,
			"--listen: '%s' is not PORT, :PORT, ADDR:PORT or [ADDR6]:PORT, with a port up to 65535",
			address);
	snprintf(listener->port, sizeof(listener->port), "%u", (unsigned int)port);
	listener->fd = listen_on(*host ? host : "::", listener->port, err);
	if (!*host && listener->fd == -EAFNOSUPPORT)
		listener->fd = listen_on("0.0.0.0", listener->port, err);
	if (listener->fd < 0)
		return fail(err, listener->fd, "cannot listen on %s: %s", address, err->text);
	if (getsockname(listener->fd, (struct sockaddr *)&bound, &size) ||
	    getnameinfo((struct sockaddr *)&bound, size, listener->host, sizeof(listener->host),
			listener->port, sizeof(listener->port), NI_NUMERICHOST | NI_NUMERICSERV))
		return fail(err, -EIO, "cannot learn the address that %s was bound to", address);
	return 0;
}

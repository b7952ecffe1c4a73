// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/parse.h"

#define MAX_CLIENTS 64
#define IDLE_SECONDS 30
#define THREAD_STACK_BYTES (256 << 10)
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define EXPOSITION "text/plain; version=0.0.4; charset=utf-8"

struct client {
	struct MHD_Connection *connection; /* NULL if the slot is free */
	uint64_t active_ns;
};

struct server {
	int fd; /* the daemon's, once that runs */
	struct MHD_Daemon *daemon;
	char host[NI_MAXHOST], port[NI_MAXSERV];
	uint64_t stale_ns;
	struct client clients[MAX_CLIENTS]; /* only the daemon's thread uses them */

	pthread_mutex_t lock; /* held just long enough to take a reference */
	struct MHD_Response *page;
	uint64_t published_ns;
	const char *trouble;
};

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

static int bind_address(struct server *server, const char *address, struct error *err)
{
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char copy[NI_MAXHOST];
	const char *host;
	uint64_t port;

	snprintf(copy, sizeof(copy), "%s", address);
	if (!split_address(copy, &host, &port))
		return fail_usage(
			err,
			"--listen: '%s' is not PORT, :PORT, ADDR:PORT or [ADDR6]:PORT, with a port up to 65535",
			address);
	snprintf(server->port, sizeof(server->port), "%u", (unsigned int)port);
	server->fd = listen_on(*host ? host : "::", server->port, err);
	if (!*host && server->fd == -EAFNOSUPPORT)
		server->fd = listen_on("0.0.0.0", server->port, err);
	if (server->fd < 0)
		return fail(err, server->fd, "cannot listen on %s: %s", address, err->text);
	if (getsockname(server->fd, (struct sockaddr *)&bound, &size) ||
	    getnameinfo((struct sockaddr *)&bound, size, server->host, sizeof(server->host),
			server->port, sizeof(server->port), NI_NUMERICHOST | NI_NUMERICSERV))
		return fail(err, -EIO, "cannot learn the address that %s was bound to", address);
	return 0;
}

int server_new(const char *address, uint64_t stale_ns, struct server **out, struct error *err)
{
	struct server *server = calloc(1, sizeof(*server));
	int ret;

	if (!server)
		return fail_memory(err);
	server->fd = -1;
	server->stale_ns = stale_ns;
	pthread_mutex_init(&server->lock, NULL);
	ret = bind_address(server, address, err);
	if (ret) {
		server_free(server);
		return ret;
	}
	*out = server;
	return 0;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	if (server->fd >= 0)
		close(server->fd);
	if (server->page)
		MHD_destroy_response(server->page);
	pthread_mutex_destroy(&server->lock);
	free(server);
}

unsigned int server_port(const struct server *server)
{
	return strtoul(server->port, NULL, 10);
}

int server_publish(struct server *server, char *bytes, size_t size)
{
	struct MHD_Response *page =
		MHD_create_response_from_buffer(size, bytes, MHD_RESPMEM_MUST_FREE);
	struct MHD_Response *unwanted;

	if (!page) {
		free(bytes);
		return -ENOMEM;
	}
	if (MHD_add_response_header(page, MHD_HTTP_HEADER_CONTENT_TYPE, EXPOSITION) != MHD_YES) {
		MHD_destroy_response(page);
		return -ENOMEM;
	}
	pthread_mutex_lock(&server->lock);
	unwanted = server->page;
	server->page = page;
	server->published_ns = now_ns();
	pthread_mutex_unlock(&server->lock);
	if (unwanted)
		MHD_destroy_response(unwanted);
	return 0;
}

void server_set_trouble(struct server *server, const char *trouble)
{
	pthread_mutex_lock(&server->lock);
	server->trouble = trouble;
	pthread_mutex_unlock(&server->lock);
}

static struct client *find_client(struct server *server, const struct MHD_Connection *connection)
{
	for (int i = 0; i < MAX_CLIENTS; i++)
		if (server->clients[i].connection == connection)
			return &server->clients[i];
	return NULL;
}

/* A newcomer displaces the longest silent client, so that idlers cannot starve a scrape. */
static void track_client(void *data, struct MHD_Connection *connection, void **unused,
			 enum MHD_ConnectionNotificationCode code)
{
	bool closed = code == MHD_CONNECTION_NOTIFY_CLOSED;
	struct server *server = data;
	struct client *client = find_client(server, closed ? connection : NULL);

	if (closed) {
		if (client)
			client->connection = NULL;
		return;
	}
	if (!client) {
		client = server->clients;
		for (int i = 1; i < MAX_CLIENTS; i++)
			if (server->clients[i].active_ns < client->active_ns)
				client = &server->clients[i];
		shutdown(MHD_get_connection_info(client->connection,
						 MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
	}
	*client = (struct client){ connection, now_ns() };
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned int status, const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, PLAIN_TEXT);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result answer_metrics(struct server *server, struct MHD_Connection *connection)
{
	enum MHD_Result result;

	/* This only takes a reference: the sending comes after we return. */
	pthread_mutex_lock(&server->lock);
	result = MHD_queue_response(connection, MHD_HTTP_OK, server->page);
	pthread_mutex_unlock(&server->lock);
	return result;
}

static enum MHD_Result answer_health(struct server *server, struct MHD_Connection *connection)
{
	const char *trouble;

	pthread_mutex_lock(&server->lock);
	trouble = server->trouble;
	if (server->stale_ns && now_ns() - server->published_ns > server->stale_ns)
		trouble = "intervals have stopped coming\n";
	pthread_mutex_unlock(&server->lock);
	return say(connection, trouble ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
		   trouble ?: "ok\n");
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **request)
{
	struct server *server = data;
	struct client *client = find_client(server, connection);

	if (strcmp(method, MHD_HTTP_METHOD_GET) && strcmp(method, MHD_HTTP_METHOD_HEAD))
		return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD\n");
	/* An answer before the whole request has been read would close the connection. */
	if (!*request || *body_size) {
		*request = server;
		*body_size = 0;
		return MHD_YES;
	}
	if (client)
		client->active_ns = now_ns();
	if (!strcmp(path, "/metrics"))
		return answer_metrics(server, connection);
	if (!strcmp(path, "/healthz"))
		return answer_health(server, connection);
	return say(connection, MHD_HTTP_NOT_FOUND, "memlens serves /metrics and /healthz\n");
}

int server_start(struct server *server, struct error *err)
{
	bool ipv6 = strchr(server->host, ':');

	/* The library's own limit leaves room for displaced clients, which take a moment to go. */
	/* clang-format off */
	server->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
		answer, server,
		MHD_OPTION_LISTEN_SOCKET, server->fd,
		MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CLIENTS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS,
		MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, track_client, server,
		MHD_OPTION_END);
	/* clang-format on */
	server->fd = -1;
	if (!server->daemon)
		return fail(
			err, -EAGAIN,
			"cannot start the HTTP server: %m; raise the limits on tasks, descriptors and memory");
	notice("serving http://%s%s%s:%s/metrics", ipv6 ? "[" : "", server->host, ipv6 ? "]" : "",
	       server->port);
	return 0;
}

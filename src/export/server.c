// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/server.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/listener.h"
#include "log/gzip.h"
#include "util/clock.h"
#include "util/parse.h"

#define MAX_CLIENTS 64
#define IDLE_SECONDS 30
#define THREAD_STACK_BYTES (256 << 10)
#define DEFAULT_PROFILE_SECONDS "30" /* as in Go */
#define MAX_PROFILE_SECONDS 300
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define EXPOSITION "text/plain; version=0.0.4; charset=utf-8"

struct client {
	struct MHD_Connection *connection; /* NULL if the slot is free */
	uint64_t active_ns;
};

struct server {
	struct server_options options;
	struct listener listener; /* the socket is the daemon's, once that runs */
	struct MHD_Daemon *daemon;
	struct mailbox *mailbox;

	/* Only the daemon's thread uses these. Clients of an older page keep theirs. */
	struct client clients[MAX_CLIENTS];
	struct buffer text; /* owned by .plain */
	struct MHD_Response *plain, *packed;
};

static void suspend(void *connection)
{
	MHD_suspend_connection(connection);
}

static void resume(void *connection)
{
	MHD_resume_connection(connection);
}

int server_new(const struct server_options *options, struct server **out, struct error *err)
{
	struct server *server = calloc(1, sizeof(*server));
	int ret;

	if (!server)
		return fail_memory(err);
	server->options = *options;
	ret = listener_open(&server->listener, options->address, err);
	if (!ret && (ret = mailbox_new(resume, &server->mailbox)))
		ret = fail(err, ret,
			   "timerfd: %s\nRaise the limit on file descriptors with `ulimit -n`.",
			   strerror(-ret));
	if (ret) {
		server_free(server);
		return ret;
	}
	*out = server;
	return 0;
}

static void drop_page(struct server *server)
{
	if (server->plain)
		MHD_destroy_response(server->plain);
	if (server->packed)
		MHD_destroy_response(server->packed);
	server->plain = server->packed = NULL;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	if (server->daemon) {
		/* The library aborts if it is stopped with a connection suspended. */
		mailbox_close(server->mailbox);
		MHD_stop_daemon(server->daemon);
	}
	if (server->listener.fd >= 0)
		close(server->listener.fd);
	drop_page(server);
	mailbox_free(server->mailbox);
	free(server);
}

struct mailbox *server_mailbox(const struct server *server)
{
	return server->mailbox;
}

unsigned int server_port(const struct server *server)
{
	return strtoul(server->listener.port, NULL, 10);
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
		struct buffer unsent = { 0 };

		if (client)
			client->connection = NULL;
		mailbox_take_profile(server->mailbox, connection, &unsent);
		buffer_release(&unsent);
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

/* Takes over the bytes of @body. NULL if there is no memory. */
static struct MHD_Response *response_new(const struct buffer *body, const char *type,
					 const char *header, const char *value)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(body->size, body->bytes, MHD_RESPMEM_MUST_FREE);

	if (!response) {
		free(body->bytes);
		return NULL;
	}
	if (MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) == MHD_YES &&
	    MHD_add_response_header(response, header, value) == MHD_YES)
		return response;
	MHD_destroy_response(response);
	return NULL;
}

static bool accepts_gzip(struct MHD_Connection *connection)
{
	const char *list = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
						       MHD_HTTP_HEADER_ACCEPT_ENCODING);
	const char *after = strcasestr(list ?: "", "gzip");

	if (!after)
		return false;
	after += strlen("gzip");
	after += strspn(after, " \t;");
	return strncasecmp(after, "q=", 2) || strtod(after + 2, NULL) > 0;
}

/* Once for each page, and only if somebody asks. */
static void pack_page(struct server *server)
{
	struct buffer packed = { 0 };

	if (gzip_compress(server->text.bytes, server->text.size, &packed))
		buffer_release(&packed);
	else
		server->packed =
			response_new(&packed, EXPOSITION, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
}

static enum MHD_Result answer_metrics(struct server *server, struct MHD_Connection *connection)
{
	bool gzip = accepts_gzip(connection);
	struct buffer page = { 0 };

	mailbox_take_page(server->mailbox, &page);
	if (page.bytes) {
		drop_page(server);
		server->text = page;
		server->plain = response_new(&page, EXPOSITION, MHD_HTTP_HEADER_VARY,
					     MHD_HTTP_HEADER_ACCEPT_ENCODING);
	}
	if (!server->plain)
		return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "out of memory\n");
	if (gzip && !server->packed)
		pack_page(server);
	return MHD_queue_response(connection, MHD_HTTP_OK,
				  gzip && server->packed ? server->packed : server->plain);
}

static enum MHD_Result answer_health(struct server *server, struct MHD_Connection *connection)
{
	const char *trouble = mailbox_trouble(server->mailbox, server->options.stale_ns);

	return say(connection, trouble ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
		   trouble ?: "ok\n");
}

static enum MHD_Result send_profile(struct MHD_Connection *connection, struct buffer *profile)
{
	struct MHD_Response *response;
	enum MHD_Result result;

	if (!profile->bytes)
		return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
			   "memlens is ending, or out of memory\n");
	response = response_new(profile, "application/octet-stream",
				MHD_HTTP_HEADER_CONTENT_DISPOSITION,
				"attachment; filename=\"profile.pb.gz\"");
	if (!response)
		return MHD_NO;
	result = MHD_queue_response(connection, MHD_HTTP_OK, response);
	MHD_destroy_response(response);
	return result;
}

/* Called twice: for the request, and when the connection has been resumed. */
static enum MHD_Result answer_profile(struct server *server, struct MHD_Connection *connection,
				      struct client *client)
{
	const char *asked =
		MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds");
	struct buffer profile = { 0 };
	uint64_t seconds, end_ns;

	if (!server->options.profiles)
		return say(connection, MHD_HTTP_NOT_FOUND,
			   "profiles are served only with --serve-profiles\n");
	if (mailbox_take_profile(server->mailbox, connection, &profile))
		return send_profile(connection, &profile);
	if (parse_count(asked ?: DEFAULT_PROFILE_SECONDS, &seconds) || !seconds ||
	    seconds > MAX_PROFILE_SECONDS)
		return say(connection, MHD_HTTP_BAD_REQUEST,
			   "seconds takes a whole number from 1 to 300\n");
	end_ns = now_ns() + seconds * NS_PER_SECOND;
	if (!mailbox_ask_profile(server->mailbox, connection, end_ns, suspend))
		return say(connection, MHD_HTTP_TOO_MANY_REQUESTS,
			   "too many profiles are being taken; ask again when one has ended\n");
	/* It is waiting, not idle, and must not be displaced. */
	if (client)
		client->active_ns = end_ns;
	return MHD_YES;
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
	if (!strcmp(path, "/debug/pprof/profile"))
		return answer_profile(server, connection, client);
	return say(connection, MHD_HTTP_NOT_FOUND,
		   "memlens serves /metrics, /healthz and /debug/pprof/profile\n");
}

int server_start(struct server *server, struct error *err)
{
	bool ipv6 = strchr(server->listener.host, ':');

	/* The library's own limit leaves room for displaced clients, which take a moment to go. */
	/* clang-format off */
	server->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME,
		0, NULL, NULL, answer, server,
		MHD_OPTION_LISTEN_SOCKET, server->listener.fd,
		MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CLIENTS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS,
		MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, track_client, server,
		MHD_OPTION_END);
	/* clang-format on */
	server->listener.fd = -1;
	if (!server->daemon)
		return fail(
			err, -EAGAIN,
			"cannot start the HTTP server: %m; raise the limits on tasks, descriptors and memory");
	notice("serving http://%s%s%s:%s/metrics", ipv6 ? "[" : "", server->listener.host,
	       ipv6 ? "]" : "", server->listener.port);
	return 0;
}

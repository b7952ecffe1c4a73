// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/exporter.h"
#include "export/server.h"

#define LABELS "{source=\"timer\",event=\"cpu-clock\",comm=\""
#define SERIES_EACH 10 /* three totals, and the seven buckets of `op` */
#define ROOM 5	       /* for workloads, beside the rest */

struct rig {
	struct exporter *exporter;
	struct profile *profile;
	char reply[65536];
};

static int request(unsigned int port, const char *path)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	dprintf(fd, "GET %s HTTP/1.0\r\n\r\n", path);
	return fd;
}

static char *fetch(unsigned int port, const char *path, char *reply, size_t size)
{
	FILE *stream = fdopen(request(port, path), "r");

	reply[fread(reply, 1, size - 1, stream)] = '\0';
	fclose(stream);
	return reply;
}

static int rig_new(void **state)
{
	const struct exporter_options usual = { "0", "comm", (ROOM + 1) * SERIES_EACH,
						10 * NS_PER_SECOND },
				      *options = *state ?: &usual;
	struct event event = { { "cpu-clock" }, { "timer" }, GROUP_BIT(GROUP_OP) };
	struct rig *rig = *state = calloc(1, sizeof(*rig));
	struct error err;

	return exporter_new(options, &rig->exporter, &err) || exporter_start(rig->exporter, &err) ||
	       profile_new((struct hist_shape){ KEY_BIT(KEY_COMM) | KEY_BIT(KEY_PID) |
						KEY_BIT(KEY_POD) },
			   &rig->profile) ||
	       profile_event(rig->profile, &event);
}

static int rig_free(void **state)
{
	struct rig *rig = *state;

	exporter_free(rig->exporter);
	profile_free(rig->profile);
	free(rig);
	return 0;
}

static void add(struct rig *rig, const char *comm, int pid, double cost)
{
	union value keys[KEY_COUNT] = { [KEY_COMM].text = text_cast(comm),
					[KEY_PID].number = pid,
					[KEY_POD].text = pid < 100 ? TEXT("shop") : TEXT("cron") };
	struct tally tally = { 1, 1, cost, .bucket[GROUP_OP][OP_LOAD] = cost };

	assert_int_equal(hist_add_row(rig->profile->dumps[0].hist, keys, &tally), 0);
}

static void end_interval(struct rig *rig)
{
	rig->profile->seconds = 10;
	exporter_add(rig->exporter, rig->profile, &(struct exporter_status){ .dumps_dropped = 3 });
	profile_clear(rig->profile);
	fetch(exporter_port(rig->exporter), "/metrics", rig->reply, sizeof(rig->reply));
}

/* -1 if the workload has no series. */
static long cost_of(const struct rig *rig, const char *comm)
{
	char series[256];
	const char *line;

	snprintf(series, sizeof(series),
		 "\nmemlens_cost_total" LABELS "%s\",group=\"op\",bucket=\"load\"} ", comm);
	line = strstr(rig->reply, series);
	return line ? strtol(line + strlen(series), NULL, 10) : -1;
}

static void counters_add_up_over_rows_and_intervals(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 2; i++) {
		add(rig, "a\"b\\", 1, 100);
		add(rig, "a\"b\\", 2, 10);
		add(rig, "[rest]", 3, 1);
		rig->profile->dumps[0].counters[COUNTER_MAP] = 7;
		end_interval(rig);
	}
	assert_int_equal(cost_of(rig, "a\\\"b\\\\"), 220);
	assert_int_equal(cost_of(rig, "[rest]"), 2);
	assert_non_null(strstr(rig->reply, "cause=\"map\"} 14\n"));
	assert_non_null(strstr(rig->reply, "\nmemlens_dumps_dropped_total 3\n"));
	assert_non_null(strstr(rig->reply, "event=\"cpu-clock\"} 6\n"));
	assert_null(strstr(rig->reply, "group=\"cache\",bucket"));
}

static void the_cap_keeps_the_costliest_and_sums_the_rest(void **state)
{
	struct rig *rig = *state;
	char name[16];

	for (int i = 1; i <= 10000; i++) {
		snprintf(name, sizeof(name), "job%d", i);
		add(rig, name, i, i);
	}
	end_interval(rig);
	assert_int_equal(cost_of(rig, "job9996"), 9996);
	assert_int_equal(cost_of(rig, "job9995"), -1);
	assert_int_equal(cost_of(rig, "[rest]"), 9995 * 9996 / 2);

	add(rig, "hog", 1, 100000);
	add(rig, "modest", 2, 5000);
	end_interval(rig);
	assert_int_equal(cost_of(rig, "hog"), 100000);
	assert_int_equal(cost_of(rig, "job9996"), -1);
	assert_int_equal(cost_of(rig, "job9997"), 9997);
	assert_int_equal(cost_of(rig, "[rest]"), 9995 * 9996 / 2 + 5000);
	assert_non_null(strstr(rig->reply, "\nmemlens_series_reserved 60\n"));
}

static void stale_series_expire_and_free_their_room(void **state)
{
	struct rig *rig = *state;

	add(rig, "gone", 1, 5);
	for (int i = 0; i <= 30; i++) {
		add(rig, "stays", 2, 1);
		end_interval(rig);
		assert_int_equal(cost_of(rig, "gone"), i < 30 ? 5 : -1);
	}
	assert_int_equal(cost_of(rig, "stays"), 31);
	assert_int_equal(cost_of(rig, "[rest]"), -1);
	assert_non_null(strstr(rig->reply, "\nmemlens_series_reserved 20\n"));
}

static void only_what_lasts_and_is_busy_gets_series(void **state)
{
	struct rig *rig = *state;
	char name[16];

	for (int i = 0; i < 6; i++) {
		snprintf(name, sizeof(name), "rm%d", i);
		add(rig, "quiet", 1, 1);
		for (int pid = 2; pid < 7; pid++) {
			add(rig, "busy", pid, 10);
			add(rig, name, pid, 100);
			if (i < 3)
				add(rig, "job", 100 + pid, 1000);
		}
		end_interval(rig);
		assert_int_equal(cost_of(rig, "busy\",pod=\"shop"), i < 3 ? -1 : 50 * (i - 2));
	}
	assert_int_equal(cost_of(rig, "[minor]\",pod=\"shop"), 3 * 501);
	assert_int_equal(cost_of(rig, "[minor]\",pod=\"[minor]"), 3 * (551 + 5000));
	assert_non_null(strstr(rig->reply, "\nmemlens_series_reserved 40\n"));
}

static struct server *serve(uint64_t stale_ns, size_t size)
{
	struct server *server = NULL;
	struct error err;

	assert_int_equal(
		server_new(&(struct server_options){ "127.0.0.1:0", stale_ns }, &server, &err), 0);
	mailbox_put_page(server_mailbox(server), &(struct buffer){ calloc(1, size), size });
	assert_int_equal(server_start(server, &err), 0);
	return server;
}

static void health_fails_when_intervals_stop(void **state)
{
	struct server *fresh = serve(3600 * NS_PER_SECOND, 1), *stale = serve(1, 1);
	char reply[512];

	assert_non_null(
		strstr(fetch(server_port(fresh), "/healthz", reply, sizeof(reply)), " 200 "));
	assert_non_null(
		strstr(fetch(server_port(stale), "/healthz", reply, sizeof(reply)), " 503 "));
	server_free(fresh);
	server_free(stale);
}

static void a_client_that_stops_reading_keeps_its_page_and_delays_nobody(void **state)
{
	enum { LARGER_THAN_SOCKET_BUFFERS = 32 << 20 };
	struct server *server = serve(0, LARGER_THAN_SOCKET_BUFFERS);
	int slow = request(server_port(server), "/metrics");
	char reply[65536];
	ssize_t got, total = read(slow, reply, 1);

	mailbox_put_page(server_mailbox(server), &(struct buffer){ strdup("newer"), 5 });
	assert_non_null(
		strstr(fetch(server_port(server), "/metrics", reply, sizeof(reply)), "newer"));
	while ((got = read(slow, reply, sizeof(reply))) > 0)
		total += got;
	assert_true(total > LARGER_THAN_SOCKET_BUFFERS);
	close(slow);
	server_free(server);
}

int main(void)
{
	struct exporter_options choosy = { "0", "comm,pod", .min_samples = 12 };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate_setup_teardown(only_what_lasts_and_is_busy_gets_series,
							 rig_new, rig_free, &choosy),
		cmocka_unit_test_setup_teardown(counters_add_up_over_rows_and_intervals, rig_new,
						rig_free),
		cmocka_unit_test_setup_teardown(the_cap_keeps_the_costliest_and_sums_the_rest,
						rig_new, rig_free),
		cmocka_unit_test_setup_teardown(stale_series_expire_and_free_their_room, rig_new,
						rig_free),
		cmocka_unit_test(health_fails_when_intervals_stop),
		cmocka_unit_test(a_client_that_stops_reading_keeps_its_page_and_delays_nobody),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

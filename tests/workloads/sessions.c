// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The tutorial's slow service: each request looks up a session in a hash table and signs a reply.
 * Usage: sessions SECONDS [BUCKET_BITS]
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SESSIONS (1U << 19)
#define BATCH 1000
#define STAGE __attribute__((noipa)) static

struct session {
	uint64_t id;
	struct session *next;
	uint64_t secret;
	char user[104];
};

static struct session sessions[SESSIONS];
static struct session *buckets[SESSIONS];
static unsigned int bucket_bits = 14;

static uint64_t mix(uint64_t n)
{
	n = (n ^ (n >> 31)) * 0x9e3779b97f4a7c15ULL;
	return n ^ (n >> 29);
}

static struct session **bucket_of(uint64_t id)
{
	return &buckets[mix(id) >> (64 - bucket_bits)];
}

STAGE uint64_t parse_request(uint64_t request)
{
	for (int i = 0; i < 100; i++)
		request = mix(request + i);
	return request % SESSIONS;
}

STAGE struct session *find_session(uint64_t id)
{
	struct session *session = *bucket_of(id);

	while (session->id != id)
		session = session->next;
	return session;
}

STAGE uint64_t sign_reply(uint64_t secret)
{
	for (int i = 0; i < 200; i++)
		secret = mix(secret + i);
	return secret;
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(int argc, char **argv)
{
	double start, seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
	uint64_t requests = 0, reply = 0;

	if (argc > 2)
		bucket_bits = strtoul(argv[2], NULL, 10);
	if (seconds <= 0 || bucket_bits < 1 || bucket_bits > 19) {
		fputs("usage: sessions CPU_SECONDS [BUCKET_BITS, 1 to 19]\n", stderr);
		return 2;
	}
	for (uint64_t id = 0; id < SESSIONS; id++) {
		sessions[id] = (struct session){ id, *bucket_of(id), mix(id) };
		*bucket_of(id) = &sessions[id];
	}
	for (start = cpu_seconds(); cpu_seconds() < start + seconds;)
		for (int i = 0; i < BATCH; i++)
			reply = sign_reply(find_session(parse_request(reply + requests++))->secret);
	fprintf(stderr, "%.0f requests a second\n", requests / (cpu_seconds() - start));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The two services of docs/incident.md. Each answers a fixed number of requests a second.
 * SIGUSR1 makes the shop's catalogue grow from 128 KiB to 256 MiB.
 * Usage: services shop|search SECONDS
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#define FEW_PRODUCTS (1U << 11)
#define MANY_PRODUCTS (1U << 22)
#define BASKET 16
#define BATCH 300
#define BATCHES_A_SECOND 37 /* shares no factor with a sampling rate */
#define STAGE __attribute__((noipa)) static

struct product {
	struct product *related;
	uint64_t price;
	char name[48];
};

static struct product *catalogue;
static size_t product_count;
static volatile sig_atomic_t wanted = FEW_PRODUCTS;
static uint8_t words[4096];

static uint64_t mix(uint64_t n)
{
	n = (n ^ (n >> 31)) * 0x9e3779b97f4a7c15ULL;
	return n ^ (n >> 29);
}

/* An odd increment, and a factor of 1 modulo 4, make one cycle of all products. */
STAGE void load_catalogue(size_t count)
{
	free(catalogue);
	catalogue = malloc(count * sizeof(*catalogue));
	if (!catalogue)
		exit(1);
	for (size_t i = 0; i < count; i++)
		catalogue[i] =
			(struct product){ &catalogue[(i * 1664525 + 1013904223) % count], i };
	product_count = count;
}

STAGE uint64_t parse_request(uint64_t request)
{
	for (int i = 0; i < 300; i++)
		request = mix(request + i);
	return request;
}

STAGE uint64_t price_basket(const struct product *product)
{
	uint64_t sum = 0;

	for (int i = 0; i < BASKET; i++) {
		product = product->related;
		sum += product->price;
	}
	return sum;
}

STAGE uint64_t match_words(uint64_t query)
{
	uint64_t score = 0;

	for (size_t i = 0; i < sizeof(words); i += 8)
		score = score * 31 + (words[i] == (uint8_t)query);
	return score;
}

STAGE uint64_t render_page(uint64_t content)
{
	for (int i = 0; i < 500; i++)
		content = mix(content + i);
	return content;
}

static void grow(int signal)
{
	wanted = MANY_PRODUCTS;
}

int main(int argc, char **argv)
{
	long batches = argc == 3 ? strtol(argv[2], NULL, 10) * BATCHES_A_SECOND : 0;
	struct timespec due;
	uint64_t reply = 0;
	int is_shop;

	if (batches <= 0) {
		fputs("usage: services shop|search SECONDS\n", stderr);
		return 2;
	}
	is_shop = !strcmp(argv[1], "shop");
	prctl(PR_SET_NAME, argv[1]);
	signal(SIGUSR1, grow);
	for (size_t i = 0; i < sizeof(words); i++)
		words[i] = mix(i);
	for (clock_gettime(CLOCK_MONOTONIC, &due); batches--;) {
		if (product_count != (size_t)wanted)
			load_catalogue(wanted);
		for (int i = 0; i < BATCH; i++) {
			uint64_t request = parse_request(reply + i);

			reply = render_page(
				is_shop ? price_basket(&catalogue[request % product_count]) +
						  request :
					  match_words(request));
		}
		due.tv_nsec += 1000000000 / BATCHES_A_SECOND;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Two threads use three containers and one atomic, all inlined into one function.
#include <atomic>
#include <list>
#include <map>
#include <pthread.h>
#include <unordered_map>

#ifndef ROUNDS
#define ROUNDS 30000000
#endif

static std::unordered_map<long, long> hashed{ { 1, 2 } };
static std::map<long, long> sorted{ { 1, 2 } };
static std::list<long> linked{ 1 };
static std::atomic<long> total;

extern "C" void *serve(void *)
{
	for (long i = 0; i < ROUNDS; i++) {
		long sum = hashed.find(1)->second; // hash
		sum += sorted.lower_bound(i & 1)->second; // tree
		sum += linked.back(); // list
		total.fetch_add(sum); // atomic
	}
	return nullptr;
}

int main()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, serve, nullptr);
	serve(nullptr);
	return pthread_join(thread, nullptr);
}

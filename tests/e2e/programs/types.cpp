// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each function named touch_* makes 64 page faults, all on one member.
#include <sys/mman.h>
#include <sys/prctl.h>

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#define TOUCH extern "C" __attribute__((noinline, used))

namespace shop
{
struct Empty {};
struct Counted { long references; };
struct Named { const char *name; };
struct Item : Empty, Counted, Named {
	std::atomic<long> sold;
	double price;
	char rest[4096 - 32];
};
template <class T> class Box {
public:
	int tag;
	T value;
};
struct Stock {
	std::vector<Item> items;
	std::unique_ptr<Box<char>> box;
};
}

static void *fresh()
{
	return mmap(nullptr, 65 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

TOUCH void touch_base(shop::Item &item) { item.name = ""; }
TOUCH void touch_atomic(shop::Item *item) { item->sold++; }
TOUCH void touch_template(shop::Stock &stock) { stock.box->value = 1; }

TOUCH void touch_vector(shop::Stock &stock)
{
	for (auto &item : stock.items)
		item.price = 1;
}

TOUCH double touch_list(std::list<shop::Item> &items)
{
	double sum = 0;

	for (auto &item : items)
		sum += item.rest[4000];
	return sum;
}

static void discard(void *from, size_t bytes)
{
	madvise((void *)(((size_t)from + 4095) & -4096), bytes, MADV_DONTNEED);
}

// Places each node so that its links and the end of its element are in different pages.
static bool placing;
void *operator new(size_t size) { return (char *)fresh() + (placing ? 2048 : 0); }
void operator delete(void *) noexcept {}
void operator delete(void *, size_t) noexcept {}

int main()
{
	shop::Stock stock;
	std::list<shop::Item> items;

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (int i = 0; i < 64; i++) {
		touch_base(*(shop::Item *)fresh());
		touch_atomic((shop::Item *)fresh());
		stock.box.reset((shop::Box<char> *)fresh());
		touch_template(stock);
	}
	stock.items = std::vector<shop::Item>(64);
	discard(stock.items.data(), 64 * 4096);
	touch_vector(stock);
	placing = true;
	for (int i = 0; i < 64; i++)
		discard(&items.emplace_back(), 4096);
	return touch_list(items) != 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes 500 page faults in a template's method.
#include <sys/mman.h>

namespace shop {
template <typename T> struct Cart {
	__attribute__((noinline)) static void fill(volatile T *pages, int count)
	{
		for (int i = 0; i < count; i++)
			pages[i * 4096] = 1;
	}
};
}

int main()
{
	void *pages = mmap(nullptr, 500 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	shop::Cart<char>::fill(static_cast<char *>(pages), 500);
}

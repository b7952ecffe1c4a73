// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each function named touch_* makes PAGES page faults, all on one member. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define PAGES 64
#define PAGE 4096
#define TOUCH __attribute__((noinline, used))
#define OPAQUE(x) __asm__ volatile("" : "+r"(x) : : "memory")
#ifdef __OPTIMIZE__
#define FRAME_POINTER , "rbp"
#else
#define FRAME_POINTER
#endif
#ifdef __aarch64__
#define TEN(x) x "0", x "1", x "2", x "3", x "4", x "5", x "6", x "7", x "8", x "9"
#define REGISTERS \
	TEN("x"), TEN("x1"), "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30"
#else
#define REGISTERS                                                                                \
	"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", \
		"r15" FRAME_POINTER
#endif

struct order {
	long id;
	char flag;
	double price;
	char note[100];
	struct {
		int low, high;
	} limits;
	union {
		long count;
		double weight;
	};
	unsigned int kind : 4, state : 4;
	char rest[PAGE - 152];
	int last;
};

typedef struct {
	long length;
	struct order *first, *second;
	long cells[];
} book;

struct queues {
	long in[8], out[8];
};

struct tables {
	char name[16];
	struct pair {
		long key, value;
	} pairs[4];
	int text[128], length, letters[26];
};

struct stack {
	long count;
	struct pair items[];
};

struct left {
	long a, b;
};

struct right {
	double c, d;
};

/* An index is multiplied by these sizes in several instructions. */
struct triple {
	long x, y, z;
};

struct week {
	long days[6], sunday;
};

struct link {
	long pad;
	struct link *next;
};

struct order all_orders[PAGES + 1] __attribute__((aligned(PAGE)));
/* Compilers put variables in either order. */
int neighbours_a[1024];
float neighbours_b[(PAGES + 1) * PAGE / sizeof(float)];
int neighbours_c[1024];
_Static_assert(sizeof(struct order) == PAGE, "one fault for each");

TOUCH void *fresh(void)
{
	return mmap(NULL, (PAGES + 1) * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
}

TOUCH struct order *fresh_order(void)
{
	void *order = fresh();

	OPAQUE(order);
	return order;
}

TOUCH void touch_argument(struct order *order)
{
	order->price = 1;
}

TOUCH void touch_array(struct order *orders, long count)
{
	for (long i = 0; i < count; i++)
		orders[i].limits.high = i;
}

TOUCH void touch_three_words(struct triple *triples, long i)
{
	triples[i].y = 1;
}

TOUCH void touch_seven_words(struct week *weeks, unsigned char i)
{
	weeks[i].sunday = 1;
}

TOUCH void touch_hashed(struct pair *buckets, unsigned long hash)
{
	buckets[hash >> 20 & 1023].value = 1;
}

TOUCH void touch_inner_array(struct order *order, int i)
{
	order->note[i] = 1;
}

TOUCH void touch_global(long count)
{
	for (long i = 0; i < count; i++)
		all_orders[i].price = i;
}

TOUCH void touch_loaded(book *book)
{
	book->second->id = 1;
}

TOUCH void touch_returned(void)
{
	fresh_order()->flag = 1;
}

TOUCH void touch_joined(book *book, int which)
{
	(which ? book->first : fresh_order())->last = 1;
}

/* No variable has the pointer's type, and no register can keep it. */
TOUCH void touch_spilled(book *book)
{
	uintptr_t address = (uintptr_t)book->first;

	__asm__ volatile("" : : : "memory", REGISTERS);
	((struct order *)address)->limits.low = 1;
}

TOUCH void touch_switched(book *book, int which)
{
	switch (which) {
	case 0:
		book->length += 3;
		break;
	case 1:
		book->cells[0] ^= 5;
		break;
	case 2:
		book->first->id = 2;
		break;
	case 3:
		book->cells[2] = (long)fresh();
		break;
	case 4:
		book->cells[1] *= 7;
		break;
	case 5:
		book->length = 9;
		break;
	}
}

TOUCH void touch_flexible(book *book, long i)
{
	book->cells[i] = 1;
}

TOUCH void touch_next_element(book *book, long i)
{
	book->cells[i + 1] = 2;
}

TOUCH void touch_second_array(struct queues *queues, long i)
{
	queues->out[i] = 3;
}

TOUCH void touch_union(struct order *order)
{
	order->count = 1;
}

TOUCH void touch_scalar(double *values, long i)
{
	values[i] = 1;
}

TOUCH void touch_bytes(char *bytes)
{
	__builtin_memcpy(bytes + 3, "a word.", 8);
}

/* The rest cannot be known. */
TOUCH void touch_either_type(struct left *left, struct right *right, int which)
{
	*(which ? (long *)(uintptr_t)left : (long *)(uintptr_t)right) = 1;
}

TOUCH void touch_either_array(struct queues *queues, long count)
{
	queues->out[count - 1] = 1;
}

TOUCH void touch_far_array(struct queues *queues, long i)
{
	queues->out[i - 7] = 4;
}

TOUCH void touch_letter(struct tables *tables, long letter)
{
	tables->letters[letter - 'a'] = 1;
}

TOUCH void touch_wider_element(struct tables *tables, long i)
{
	tables->pairs[i - 1].key = 1;
}

TOUCH void touch_top(struct stack *stack, long count)
{
	stack->items[count - 1].value = 1;
}

TOUCH void touch_later_global(long page)
{
	neighbours_b[page * (PAGE / 4) - 1] = 1;
}

TOUCH void touch_beyond(struct left *header)
{
	((long *)(header + 1))[1] = 1;
}

TOUCH void touch_after_call(struct order *order, void *(*find)(struct order *))
{
	((long *)find(order))[2] = 1;
}

TOUCH void touch_any_offset(struct order *order, long offset)
{
	((char *)order)[offset] = 1;
}

static void *elsewhere(struct order *order)
{
	return fresh();
}

int main(int argc, char **argv)
{
	book *book = calloc(1, 64);
	long count = PAGES, two = 2;
	void *(*find)(struct order *) = elsewhere;

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	OPAQUE(count);
	OPAQUE(two);
	OPAQUE(find);
	touch_array(fresh(), count);
	touch_global(count);
	for (int i = 0; i < PAGES; i++) {
		touch_argument(fresh());
		touch_three_words(fresh(), i);
		touch_seven_words(fresh(), i);
		touch_hashed(fresh(), (unsigned long)i << 20);
		touch_top(fresh(), 1 + i);
		touch_inner_array(fresh(), i);
		book->second = fresh();
		touch_loaded(book);
		touch_returned();
		book->first = fresh();
		touch_joined(book, i % 2);
		book->first = fresh();
		touch_spilled(book);
		book->first = fresh();
		touch_switched(book, two);
		touch_flexible(fresh(), i);
		touch_union(fresh());
		touch_scalar(fresh(), i);
		touch_bytes(fresh());
		touch_either_type(fresh(), fresh(), i % 2);
		touch_either_array(fresh(), 1 + i % 8);
		touch_next_element(fresh(), i % 7);
		touch_second_array(fresh(), i % 8);
		touch_far_array(fresh(), 7 + i % 8);
		touch_letter(fresh(), 'a' + i % 26);
		touch_wider_element(fresh(), 1 + i % 4);
		touch_later_global(1 + i);
		touch_beyond(fresh());
		touch_after_call(fresh(), find);
		touch_any_offset(fresh(), i);
	}
	/* For the timer: a chain of loads, each of which overwrites its own base register. */
	for (struct link *link = argc > 1 ? fresh() : NULL; link;) {
		link->next = link;
		for (long i = 0; i < 20000000; i++) {
			OPAQUE(link);
			link = link->next->next->next->next->next->next->next->next;
		}
		return !link;
	}
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that make rows. One table drives parsing, titles, JSON and help. */
#pragma once

#include "util/text.h"

/* What a view asks of a source beyond name and IP. Each costs cells or time. */
enum need {
	NEED_TID = BIT(0),
	NEED_CPU = BIT(1),
	NEED_CGROUP = BIT(2),
	NEED_ADDRESS = BIT(3),
	NEED_PAGE_SIZE = BIT(4),
	NEED_STACK = BIT(5),
	NEED_PID = BIT(6), /* also where the IP is the kernel's */
	NEED_DATA_NODE = BIT(7),
	NEED_TIME = BIT(8), /* samples of different times must not be summed */
};

enum key {
	KEY_HOST,
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_DSO,
	KEY_SYM,
	KEY_SYMOFF,
	KEY_SRCLINE,
	KEY_INLINED,
	KEY_APP_LINE,
	KEY_CPU,
	KEY_NODE,
	KEY_CGROUP,
	KEY_CONTAINER,
	KEY_POD,
	KEY_MEM,
	KEY_LOCKED,
	KEY_DATA_SYM,
	KEY_DATA_MEMBER,
	KEY_DATA_OBJECT,
	KEY_CACHELINE,
	KEY_DATA_OFFSET,
	KEY_PAGE_SIZE,
	KEY_DATA_NODE,
	KEY_DATA_TYPE,
	KEY_DATA_FIELD,
	KEY_TIME,
	KEY_CODE_ADDRESS,
	/* The rest cannot be asked for: they key the details inside a row. */
	KEY_PUBLIC_COUNT,
	KEY_OBJECT = KEY_PUBLIC_COUNT, /* the resolver's number for a file */
	KEY_INSTRUCTION,	       /* the address in it of the instruction to blame */
	KEY_STACK,		       /* function names, innermost first, one a line */
	KEY_COUNT
};

#define KEY_BIT(key) (1U << (key))
_Static_assert(KEY_COUNT < 32, "a set of keys is an unsigned int");
#define TYPE_KEYS (KEY_BIT(KEY_DATA_TYPE) | KEY_BIT(KEY_DATA_FIELD))

#define NAME_UNKNOWN "[unknown]"
#define NAME_OVERFLOW "[overflow]"
#define NAME_COLD "[cold]" /* an address too rarely touched to keep */
#define NAME_NONE "[none]" /* known to have none: no container, no data access */
#define NUMBER_UNKNOWN (-1)

/* Text is never NULL. Later stages only add their own quoting. */
union value {
	const struct text *text;
	int64_t number;
};

struct key_desc {
	const char *name;
	const char *alias; /* perf's spelling, or NULL */
	const char *title;
	const char *help;
	bool numeric;
	unsigned int needs; /* enum need */
};

extern const struct key_desc key_descs[KEY_COUNT];

/* The public key with this name or alias, in any letter case, or -ENOENT. */
int key_find(const char *name);

/* The name of the public key that @name is closest to. */
const char *key_nearest(const char *name);

/* @value as a table shows it. A number is spelt in @buf. */
#define KEY_NUMBER_SIZE 24
const struct text *key_spell(enum key key, union value value, char buf[KEY_NUMBER_SIZE]);

/* What a source must collect for a mask of KEY_BIT()s. */
unsigned int key_needs(unsigned int keys);

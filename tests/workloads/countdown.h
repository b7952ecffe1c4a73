/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdint.h>
#include <string.h>

/* Writes a function of at most 16 bytes that counts down from @units times 65536; gives its size.
 */
static inline size_t put_countdown(char *at, uint8_t units)
{
#ifdef __x86_64__
	/* mov $COUNT, %ecx; 1: dec %ecx; jnz 1b; ret */
	const uint8_t code[] = { 0xb9, 0, 0, units, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };
#else
	/* mov w9, #COUNT; 1: subs w9, w9, #1; b.ne 1b; ret */
	const uint32_t code[] = { 0x52a00009 | units << 5, 0x71000529, 0x54ffffe1, 0xd65f03c0 };
#endif

	memcpy(at, code, sizeof(code));
	__builtin___clear_cache(at, at + sizeof(code));
	return sizeof(code);
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

/*
 * QEMU interrupts arm64 code only between the blocks that it translates, and ends a block at the
 * end of a page. So a timer's IP can be behind an access only if that is the last of its page.
 */
#define LAST_IN_PAGE(instruction) "b 1f; .balign 4096; .skip 4092; 1: " instruction

#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills a folder with the sequences of arm64 code that random words would hardly form.
set -eu
cd "$1"

assemble() {
	echo "$2" | tr ';' '\n' | llvm-mc -triple=aarch64 -filetype=obj -o "$1"
	llvm-objcopy -O binary "$1"
}

assemble switch '0: ldr x5, [x6]; cmp w0, #1; b.hi 0b; adr x1, 2f; ldrb w2, [x1, w0, uxtw]
	adr x3, 1f; add x2, x3, w2, sxtb #2; br x2; 1: ldr x5, [x6]; ret; 2: .byte 0, 1, 0, 0'
assemble pointers 'ldr x5, [x6]; adr x1, 1f; ldr x2, [x1, x0, lsl #3]; br x2; 1: .quad 0x10004'
assemble exclusive '1: ldaxr x1, [x0]; ldr x4, [x5]; stlxr w2, x4, [x0]; cbnz w2, 1b; dmb ish; ret'
assemble loop '1: ldp x1, x2, [x0], #16; ldr x3, [x0], #8; str x3, [x1, x2]; cbnz x1, 1b; ret'
assemble stubs 'bti c; .inst 0x90000010; ldr x17, [x16, #8]; add x16, x16, #8; br x17; nop
	mov x8, #139; svc #0'

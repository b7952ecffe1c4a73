/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Symbols that nest, lack a size or share an address. */
	.text
	.type outer, @function
outer:	.fill 16, 1, 0x90
	.type inner, @function
inner:	.fill 8, 1, 0x90
	.size inner, 8
label:	.fill 8, 1, 0x90
	.size outer, 32
	.fill 16, 1, 0xcc

sizeless:
	.fill 16, 1, 0x90
	/* A function whose symbol was stripped. */
	.cfi_startproc
	.fill 16, 1, 0x90
	.cfi_endproc

	.weak weak_alias
	.globl __reserved_alias, best_alias, best
	.irp name, local_alias_with_a_long_name, weak_alias, __reserved_alias, best_alias, best
	.type \name, @function
	.size \name, 8
\name:
	.endr
	.fill 8, 1, 0x90

	/* An entry point that falls through into the rest of a function. */
	.type whole, @function
	.type head, @function
whole:
head:	.fill 8, 1, 0x90
	.size head, 8
	.fill 8, 1, 0x90
	.size whole, 16

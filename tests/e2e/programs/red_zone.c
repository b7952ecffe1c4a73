// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps its caller's stack pointer below its own, as OpenSSL's SHA-512 does. */

void below(long rounds);
__asm__(".text; .type below, @function; below: .cfi_startproc;"
	"mov %rsp, %rax; .cfi_def_cfa_register %rax; sub $200, %rsp;"
	"mov %rax, -8(%rsp); .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8;"
	"1: dec %rdi; jnz 1b; mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret;"
	".cfi_endproc; .size below, . - below");

int main(void)
{
	below(2000000000);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The few types of the running kernel that the BPF program reads. */
#pragma once

#include <bpf/btf.h>

/*
 * Writes them to @fd as BTF, for libbpf to relocate against. Given the kernel's own, libbpf would
 * search all 140,000 types once for each struct in @wanted. 0 or -errno.
 */
int kernel_types_write(const struct btf *wanted, int fd);

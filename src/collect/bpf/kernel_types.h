/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The few types of the running kernel that the BPF program reads. */
#pragma once

#include <bpf/btf.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/*
 * Copies the structs that @wanted names from the BTF file at @path to @fd, for libbpf to relocate
 * against. Given all 140,000 types, libbpf would copy them twice and search them once for each
 * struct, which is most of our start-up. 0 or -errno; -ESRCH if the file makes no sense.
 */
int kernel_types_write(const char *path, const struct btf *wanted, int fd);

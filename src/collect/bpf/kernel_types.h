/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The part of the kernel's BTF that our BPF programs use. Given all of it, libbpf would read it
 * for each program and search it for each type, which is most of the cost of starting.
 */
#pragma once

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct kernel_types;

/* -ESRCH if the kernel's BTF cannot be parsed. */
int kernel_types_new(struct kernel_types **out);
void kernel_types_free(struct kernel_types *types);

/* For libbpf's btf_custom_path. NULL without @types, and libbpf then reads the whole. */
const char *kernel_types_path(const struct kernel_types *types);

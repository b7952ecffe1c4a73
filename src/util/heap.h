/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Memory budgets go by what the allocator has handed out, so no structure keeps its own account. */
#pragma once

#include <malloc.h>

#include "util/base.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

#ifdef __SANITIZE_ADDRESS__
#define HEAP_IS_SANITIZED true
size_t __sanitizer_get_current_allocated_bytes(void);
#define heap_used __sanitizer_get_current_allocated_bytes
#else
#define HEAP_IS_SANITIZED false
/* It walks the free lists, so it is not for each sample. */
static inline size_t heap_used(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}
#endif

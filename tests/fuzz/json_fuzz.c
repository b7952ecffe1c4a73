// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whatever the text, our JSON parser and jansson agree about it. */
#include <assert.h>

#include "input.h"
#include "json_oracle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct json_tree tree = { 0 };
	int verdict = judge_json(&tree, data, size);

	assert(verdict >= 0);
	if (verdict)
		node_hash(tree.nodes);
	json_tree_release(&tree);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens report: the tables of recordings and logs. */
#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/load.h"
#include "cli/page.h"
#include "cli/show.h"

static int report(const struct options *options, struct error *err)
{
	struct loaded loaded = { .may_download = true };
	int result = loaded_init(&loaded, options, &options->view, err);

	result = result ?:
			  load_files(&loaded, options, options->operands, options->operand_count,
				     err);
	inputs_hint_rotated(options->operands, options->operand_count);
	if (!result)
		result = options->format->is_page ? page_show(options, &loaded, err) :
						    show(options, loaded.view, loaded.profile, err);
	loaded_release(&loaded);
	return result;
}

const struct command report_command = {
	.name = "report",
	.operands = "FILE...",
	.summary = "show perf.data files, memlens logs or folders of them; - is standard input",
	.examples = "  memlens report perf.data\n"
		    "  perf mem record -o - ./app | memlens report -\n"
		    "  memlens report --since 2h -s host,sym /var/log/memlens",
	.option_sets = OPTIONS_WHERE | OPTIONS_WEIGHT | OPTIONS_VIEW | OPTIONS_NESTING |
		       OPTIONS_LIMITS | OPTIONS_METRICS | OPTIONS_OUTPUT | OPTIONS_SYMBOLS |
		       OPTIONS_FILES,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = report,
};

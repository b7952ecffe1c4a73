# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# An empty format is how an empty field is written.
$(OUT)/src/format/csv.o build/lint/src/format/csv.c.types: WARNINGS += -Wno-format-zero-length

# Every page carries D3 version 3 and its licence. Elsewhere than on Debian, say where they are.
D3 ?= /usr/share/javascript/d3/d3.min.js
D3_LICENCE ?= /usr/share/doc/libjs-d3/copyright
PAGE_SCRIPTS := $(sort $(wildcard src/format/page/*.js))

build/gen/page.html: $(wildcard src/format/page/* $(D3)) | build-packages
	@mkdir -p $(@D)
	@src/format/page/assemble.sh $(VERSION) $(D3) $(D3_LICENCE) $(PAGE_SCRIPTS) >$@

# The assembler embeds this file, so -MMD does not see it.
$(OUT)/src/format/html.o: build/gen/page.html

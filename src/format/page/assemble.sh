#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Usage: assemble.sh VERSION LIBRARY LICENCE SCRIPT...
# Prints page.html with its style, its scripts, and the hashes by which its policy allows them.
set -eu

version=$1
library=$2
licence=$3
shift 3
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Adds an element, and prints the hash of its text.
add() {
	tag=$1
	shift
	sed '/^\/\/# sourceMappingURL=/d' "$@" >"$work/text" || exit
	if grep -qiE '</(script|style)|<!--' "$work/text"; then
		echo "$0: one of $* has text that would end its <$tag> element" >&2
		exit 1
	fi
	{ printf '<%s>' "$tag" && cat "$work/text" && echo "</$tag>"; } >>"$work/code"
	echo "'sha256-$(sha256sum <"$work/text" | cut -c-64 | tr a-f A-F | basenc -d --base16 | base64)'"
}

style=$(add style "$here/page.css")
theirs=$(add script "$library")
ours=$(add script "$@")
sed 's/&/\&amp;/g; s/</\&lt;/g' "$licence" >"$work/licence"
sed -e "s|@SCRIPT_HASHES@|$theirs $ours|; s|@STYLE_HASH@|$style|; s|@VERSION@|$version|" \
	-e "/@CODE@/{r $work/code" -e 'd}' -e "/@LICENCE@/{r $work/licence" -e 'd}' "$here/page.html"

# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Bash completion for memlens. Commands, options, keys and metrics come from the binary itself.

# The first word of each line that is indented by two spaces, as in --help and `memlens list`.
_memlens_entries() {
	"$@" 2>/dev/null | sed -n 's/^  \([a-z][a-z0-9_]*\)  *.*/\1/p'
}

# Prints the words that may follow an option; fails for one that takes no word from a list.
_memlens_values() {
	case $2 in
	--source) echo auto pmu timer faults ;;
	--format) echo text json csv folded pprof html ;;
	--weight) echo latency count ;;
	--compare) echo rate total ;;
	--breakdown) echo row total ;;
	--labels | --where) _memlens_entries "$1" list keys ;;
	-s | --sort | -F | --fields)
		_memlens_entries "$1" list keys
		_memlens_entries "$1" list fields
		;;
	-m | --metric) "$1" list metrics 2>/dev/null | grep -x '[[:alnum:]_]\+' ;;
	list) echo keys fields metrics ;;
	*) return 1 ;;
	esac
}

_memlens() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split choices i
	_init_completion -s || return

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	if ((cword == 1)); then
		choices="$(_memlens_entries "$1" --help) --help --version"
	elif [[ $cur == -* ]]; then
		choices=$("$1" "${words[1]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	elif ! choices=$(_memlens_values "$1" "$prev"); then
		_filedir
		return
	fi
	# In a list such as comm,ds only the last name is completed.
	local last=${cur##*[,+]}
	mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W "$choices" -- "$last")
}

complete -F _memlens memlens

# What a shell reads before its command arrives. The runner joins these lines into one, so that the command's own
# lines count from 1; hence every statement ends in a separator.

# Reports the directory and the exported variables, and leaves $? as it was.
__steady_report() {
	set -- "$?";
	if [ -p "$__steady_fifo" ]; then
		{ command export PWD OLDPWD; command export -p; command echo end; } >>"$__steady_fifo";
	fi;
	return "$1";
};
__steady_on_exit='{ __steady_report && :; } >/dev/null 2>&1;';
command trap "$__steady_on_exit" EXIT;

# Stands in for trap, so that a command's own EXIT trap runs after the report and not in its place.
__steady_trap() {
	command trap "$@" || return;
	[ "${1-}" != -- ] || shift;
	case "$#:${1-}" in
		0:* | *:-[lpP]*) return 0;;
		1:* | *:-) __steady_action=:;;
		*) __steady_action=${1:-:}; shift;;
	esac;
	for __steady_signal in "$@"; do
		case $__steady_signal in
			0 | EXIT | exit) command trap "$__steady_on_exit $__steady_action" EXIT;;
			RETURN) [ "$__steady_action" = : ] ||
				command trap "case \${FUNCNAME-} in __steady_*) ;; *) $__steady_action$__steady_nl;; esac" RETURN;;
		esac;
	done;
} 2>/dev/null;
[ -z "${BASH_VERSION-}" ] || shopt -s expand_aliases;
alias trap=__steady_trap;

# A line that was cut short has no newline, so it does not run.
IFS= read -r __steady_line <&3 || exit;
exec 3<&-;
eval "$__steady_line"

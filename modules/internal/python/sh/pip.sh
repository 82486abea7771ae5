# Defines run_pip. $program is a virtual environment, a Python, a pip, or empty for the host's Python.
: "${program?}" "${no_pip?}"

module='-m pip'
if [ -z "$program" ]; then
	program=python3; command -v python3 >/dev/null || program=python
elif [ -d "$program" ]; then
	export VIRTUAL_ENV="$program"
	if [ -x "$program/bin/python" ]; then program=$program/bin/python; else program=$program/python; fi
else
	case ${program##*/} in *python*) ;; *) module=;; esac
fi
command -v -- "$program" >/dev/null || exit "$no_pip"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1
# shellcheck disable=SC2086 # $module is two words, or none
run_pip() { "$program" $module "$@"; }

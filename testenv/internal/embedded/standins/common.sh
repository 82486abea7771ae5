# Begins every stand-in. ROOT is the host's folder.
ROOT=${PLAN_TESTENV_ROOT:?a stand-in runs only on an embedded host}
program=${0##*/}

unsupported() {
	echo "$program $*: not simulated on an embedded host" >&2
	exit 1
}


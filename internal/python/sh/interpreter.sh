# Defines interpret, which runs the shim from a bundle. Pillar and code travel on standard input, and no file is written.
# Under the locale C, Python 3.6 would take all paths and files for ASCII.
: "${bundle?}"
interpret() {
	printf %s "$bundle" | LC_ALL=C.UTF-8 python3 -B -c 'import sys
sys.path[:] = filter(None, sys.path)
import json
bundle, boot = json.loads(sys.stdin.buffer.read().decode()), {"__name__": "plan_boot"}
exec(compile(bundle["shim"]["plan_shim/importer.py"], "<plan>", "exec"), boot)
boot["main"](bundle)' "$@"
}

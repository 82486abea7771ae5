# Defines interpret, which runs the shim from a bundle. Pillar and code travel on standard input, and no file is written.
: "${bundle?}"
interpret() {
	printf %s "$bundle" | python3 -B -c 'import sys
sys.path[:] = filter(None, sys.path)
import json
bundle, boot = json.loads(sys.stdin.buffer.read().decode()), {"__name__": "plan_boot"}
exec(compile(bundle["shim"]["plan_shim/importer.py"], "<plan>", "exec"), boot)
boot["main"](bundle)' "$@"
}

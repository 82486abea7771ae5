"""The shim's two commands: "serve FOLDER PARENT", and "grains"."""

import os
import sys
from typing import Any, Dict, List, NoReturn

from plan_shim import wire
from plan_shim.output import Capture
from plan_shim.pipes import Pipes
from plan_shim.server import Server
from plan_shim.tree import Tree
from salt.exceptions import CommandExecutionError


def main(bundle: Dict[str, Any], arguments: List[str]) -> None:
    del sys.argv[1:]
    os.environ["LC_ALL"] = "C"  # as for all of plan's commands; only Python's own start needed another
    if arguments[0] == "serve":
        serve(bundle, arguments[1], int(arguments[2]))
    else:
        print_grains(bundle)


def serve(bundle: Dict[str, Any], folder: str, parent: int) -> None:
    """Returns once the pipes are there, and leaves a process of its own session to serve them."""
    pipes = Pipes(folder, parent if bundle["on_controller"] else None)
    path = os.path.join(folder, "output")
    output = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    os.unlink(path)
    if os.fork() == 0:
        os.setsid()
        try:
            server = Server(bundle, pipes, Capture(output))
            pipes.listen()
            server.serve()
        finally:
            os._exit(1)
    os._exit(0)


def print_grains(bundle: Dict[str, Any]) -> None:
    import tempfile  # it is slow to import, and serve does without it

    result = os.fdopen(os.dup(1), "w")
    with tempfile.TemporaryFile() as output:
        capture = Capture(output.fileno())
        tree = Tree(bundle, _refuse)
        facts = wire.loads(bundle["facts"])
        tree.grains.update(facts["grains"])
        tree.opts.update(facts["opts"])
        result.write("\n" + wire.dumps(dict(tree.read_grains(), output=capture.take())))
    result.flush()
    os._exit(0)


def _refuse(folder: str, name: str, args: List[Any], kwargs: Dict[str, Any]) -> NoReturn:
    raise CommandExecutionError(f"as in Salt, a grain cannot call {name}")

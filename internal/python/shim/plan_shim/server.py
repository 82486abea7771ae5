"""Answers plan's requests, one at a time. While a call waits for the answer to its call back, further calls nest inside it."""

import contextlib
import os
import threading
from typing import Any, Callable, Dict, Iterator, List, Optional

from plan_shim import wire
from plan_shim.loader import Unavailable
from plan_shim.output import Capture
from plan_shim.pipes import POLL_SECONDS, Pipes, Turn
from plan_shim.tree import Tree
from salt.exceptions import CommandExecutionError

Message = Dict[str, Any]


class Server:
    def __init__(self, bundle: Message, pipes: Pipes, capture: Capture) -> None:
        self.code = bundle["digest"]
        self.pipes = pipes
        self.capture = capture
        self.tree = Tree(bundle, self.call_back)
        self.pid = os.getpid()
        # Code counts on Salt's cache folder being there. This one goes with the pipes.
        self.cache = os.path.join(pipes.folder, "cache")
        os.mkdir(self.cache)
        self.facts = ""
        self.turn = Turn("")
        # Users' threads take turns at calling back.
        self.lock = threading.RLock()

    def serve(self, awaited: Optional[str] = None) -> Message:
        """Serves calls until the answer to a call back comes."""
        while True:
            self.turn, text = self.pipes.receive()
            request: Message = wire.loads(text)
            if request["op"] == "answer" and request["callback"] != awaited:
                self.reply({"kind": "lost"})
            elif awaited is None and request["code"] != self.code:
                self.pipes.remove()
                self.reply({"kind": "outdated"})
                self.turn.collected.wait(POLL_SECONDS)
                os._exit(0)
            elif not self.take_facts(request):
                self.reply({"kind": "needs_facts"})
            elif request["op"] == "answer":
                return request
            else:
                self.reply(self.call(request))

    def take_facts(self, request: Message) -> bool:
        if "facts" in request:
            _replace(self.tree.grains, request["facts"]["grains"])
            _replace(self.tree.pillar, request["facts"]["pillar"])
            self.facts = request["facts_digest"]
        return bool(self.facts == request["facts_digest"])

    def reply(self, message: Message) -> None:
        self.turn.end(wire.dumps(dict(message, output=self.capture.take())))

    def call(self, request: Message) -> Message:
        try:
            with self.surroundings(request):
                try:
                    work = self.prepare(request)
                except Unavailable as refusal:
                    return {"kind": "unavailable", "message": str(refusal), "broken": refusal.broken}
                value = _plain(work(), "it returned")
                retcode = self.tree.context.get("retcode")
                return {"kind": "returned", "value": value, "retcode": retcode if isinstance(retcode, int) else 0}
        except BaseException as error:
            return {"kind": "raised", "message": self.tree.describe(error)}
        finally:
            if os.getpid() != self.pid:
                os._exit(0)  # a child that users' code has forked must not reply as well

    @contextlib.contextmanager
    def surroundings(self, request: Message) -> Iterator[None]:
        """Sets what belongs to one call, and puts back that of the call around it."""
        tree = self.tree
        opts, presets, retcode = dict(tree.opts), dict(tree.importer.presets), tree.context.pop("retcode", 0)
        tree.opts.update(request["opts"], grains=tree.grains, pillar=tree.pillar, cachedir=self.cache)
        tree.importer.preset({"__env__": request["saltenv"]})
        umask = os.umask(int(request["umask"], 8)) if "umask" in request else None
        try:
            yield
        finally:
            tree.opts.update(opts)
            tree.importer.preset(presets)
            tree.context["retcode"] = retcode
            if umask is not None:
                os.umask(umask)

    def prepare(self, request: Message) -> Callable[[], Any]:
        """Finds what is to be called. Until that is called, plan may still use a built-in function instead."""
        tree, op, name = self.tree, request["op"], request["name"]
        args, kwargs = list(request["args"]), request["kwargs"]
        if op == "script":
            return lambda: tree.run_script(name, request["text"], kwargs)
        if op == "has":
            return lambda: name in tree.salt
        function = tree.folders[op].find(name)
        if op == "_states":
            return lambda: tree.call_state(name, function, kwargs, request["low"])
        return lambda: function(*args, **kwargs)

    def call_back(self, folder: str, name: str, args: List[Any], kwargs: Dict[str, Any]) -> Any:
        """Has plan run one of its own functions or states."""
        if os.getpid() != self.pid:
            raise CommandExecutionError(f"{name} cannot be called from a forked process")
        with self.lock:
            token = os.urandom(8).hex()
            args, kwargs = _plain([args, kwargs], f"{name} was given")
            test = bool(self.tree.opts.get("test"))
            self.reply(
                {"kind": "callback", "callback": token, "folder": folder, "name": name, "args": args, "kwargs": kwargs, "test": test}
            )
            answer = self.serve(token)
        if "error" in answer:
            raise CommandExecutionError(answer["error"])
        return answer.get("value")


def _plain(value: Any, subject: str) -> Any:
    """Returns a value as plain data. That runs any generator in it, which is users' code too."""
    try:
        return wire.loads(wire.dumps(value))
    except wire.ShapeError as error:
        raise CommandExecutionError(f"{subject} {error}") from None


def _replace(target: Dict[str, Any], source: Dict[str, Any]) -> None:
    target.clear()
    target.update(source)

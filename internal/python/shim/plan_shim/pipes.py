"""The two named pipes through which short shell scripts hand over requests, and collect replies.

Each request names its turn, and no turn is taken twice: a request that comes again gets the first one's reply.
A turn "ID.N" follows the turn "ID", and may come again until another without a dot has begun.
"""

import atexit
import contextlib
import os
import queue
import threading
import time
from typing import Dict, NoReturn, Optional, Set, Tuple

POLL_SECONDS = 2
# How long the process waits for a controller that has gone.
IDLE_SECONDS = 24 * 3600


class Turn:
    def __init__(self, name: str) -> None:
        self.name = name
        self.reply = ""
        self.ended = threading.Event()
        self.collected = threading.Event()

    def end(self, reply: str) -> None:
        self.reply = reply
        self.ended.set()


class Pipes:
    """Holds the pipes open, so a script can tell from them whether this process lives. Users' code has the main thread."""

    def __init__(self, folder: str, owner: Optional[int]) -> None:
        self.folder = folder
        # On the controller, this is plan's process, which Python does not outlive.
        self.owner = owner
        self.replies = self._make("replies")
        self.requests = self._make("requests")
        self.new: "queue.Queue[Tuple[Turn, str]]" = queue.Queue()
        self.turns: Dict[str, Turn] = {}
        self.seen: Set[str] = set()

    def _make(self, name: str) -> int:
        path = os.path.join(self.folder, name)
        os.mkfifo(path + ".new", 0o600)
        pipe = os.open(path + ".new", os.O_RDWR)
        os.rename(path + ".new", path)
        return pipe

    def listen(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> Tuple[Turn, str]:
        """Returns the next new turn and its request. It ends the process if none comes."""
        deadline = time.monotonic() + IDLE_SECONDS
        while time.monotonic() < deadline and not self._is_abandoned():
            with contextlib.suppress(queue.Empty):
                return self.new.get(timeout=POLL_SECONDS)
        self.remove()
        os._exit(0)

    def _listen(self) -> NoReturn:
        try:
            with open(self.requests, "rb", closefd=False) as lines:
                for line in lines:
                    if line == b"stop\n":
                        atexit._run_exitfuncs()
                        break
                    name, _, rest = line.decode("utf-8", "replace").partition(" ")
                    if rest.endswith(f" {name}\n"):
                        patience, _, text = rest[: -len(name) - 2].partition(" ")
                        self._take(name, float(patience) or None, text)
        finally:
            os._exit(0)  # without this thread, each script would wait for ever

    def _take(self, name: str, patience: Optional[float], text: str) -> None:
        # The script has opened this pipe, and the next gets another: one whose link was cut may still be reading.
        path = os.path.join(self.folder, "replies")
        channel, before = os.open(path, os.O_WRONLY), self.replies
        self.replies = self._make("replies")
        os.close(before)

        first, follows, _ = name.partition(".")
        turn = self.turns.get(name)
        if turn is None:
            turn = Turn(name)
            if name in self.seen or (follows and first not in self.seen):
                turn.end('{"kind":"lost"}')
            else:
                if not follows:
                    self.turns = {key: earlier for key, earlier in self.turns.items() if not earlier.ended.is_set()}
                self.turns[name] = turn
                self.seen.add(name)
                self.new.put((turn, text))
        threading.Thread(target=_deliver, args=(turn, patience, channel), daemon=True).start()

    def _is_abandoned(self) -> bool:
        if self.owner is not None:
            try:
                os.kill(self.owner, 0)
            except OSError:
                return True
        return os.fstat(self.requests).st_nlink == 0

    def remove(self) -> None:
        """Removes the folder, unless another has taken its place."""
        import shutil  # it is slow to import, and mostly plan removes the folder

        if os.fstat(self.requests).st_nlink > 0:
            shutil.rmtree(self.folder, ignore_errors=True)


def _deliver(turn: Turn, patience: Optional[float], channel: int) -> None:
    ended = turn.ended.wait(patience)
    reply = turn.reply if ended else '{"kind":"busy"}'
    with contextlib.suppress(OSError), open(channel, "w", encoding="ascii") as stream:
        stream.write(f"{turn.name} {reply}\n")
    if ended:
        turn.collected.set()

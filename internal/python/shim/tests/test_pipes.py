"""No turn is taken twice, whatever becomes of the scripts that bring it."""

import os
import tempfile
import unittest
from typing import IO

from plan_shim.pipes import Pipes


class PipesTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.pipes = Pipes(folder.name, None)
        self.pipes.listen()

    def write(self, text: str) -> None:
        with open(os.path.join(self.pipes.folder, "requests"), "w") as requests:
            requests.write(text)

    def send(self, turn: str, patience: float = 0) -> IO[str]:
        """Does what sh/turn.sh does, up to its wait."""
        replies = open(os.path.join(self.pipes.folder, "replies"))  # noqa: SIM115
        self.addCleanup(replies.close)
        self.write(f"\n{turn} {patience} request of {turn} {turn}\n")
        return replies

    def serve(self, name: str) -> None:
        turn, request = self.pipes.receive()
        self.assertEqual(request, f"request of {name}")
        turn.end("done")

    def converse(self, name: str) -> None:
        replies = self.send(name)
        self.serve(name)
        self.assertEqual(replies.readline(), f"{name} done\n")

    def test_a_turn_that_comes_again_gets_the_same_reply(self) -> None:
        for name in ("A", "A.1", "A.2"):
            self.converse(name)
        self.assertEqual(self.send("A.1").readline(), "A.1 done\n")
        self.assertTrue(self.pipes.new.empty())

    def test_a_turn_whose_reply_was_dropped_is_not_taken_again(self) -> None:
        for name in ("A", "A.1", "B"):
            self.converse(name)
        self.assertIn("lost", self.send("A.1").readline())
        self.assertTrue(self.pipes.new.empty())

    def test_a_turn_that_follows_one_of_another_process_is_not_taken(self) -> None:
        self.assertIn("lost", self.send("A.1").readline())
        self.assertTrue(self.pipes.new.empty())

    def test_a_slow_turn_is_busy_and_can_be_awaited(self) -> None:
        self.converse("A")
        self.assertIn("busy", self.send("A.1", 0.001).readline())
        waiting = self.send("A.1")
        self.serve("A.1")
        self.assertEqual(waiting.readline(), "A.1 done\n")

    def test_a_script_that_was_left_takes_no_other_reply(self) -> None:
        left = self.send("A")
        first, _ = self.pipes.receive()
        self.converse("B")
        first.end("late")
        self.assertEqual(left.read(), "A late\n")

    def test_half_a_request_is_not_taken(self) -> None:
        self.write("A 0 request of")
        self.converse("A")

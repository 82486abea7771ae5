"""Values survive the way to plan and back."""

import random
import unittest
from typing import Any, List

from plan_shim import wire

SCALARS = [None, True, 0, -1, 10**30, 1.0, float("inf"), "", "é\n\0", "1", "$plan:", "$plan:tuple", "$plan:key:1", b"\xff"]


def draw(source: random.Random, depth: int) -> Any:
    kind = source.randrange(4 if depth else 1)
    if kind == 0:
        return source.choice(SCALARS)
    items = [draw(source, depth - 1) for _ in range(source.randrange(4))]
    if kind == 1:
        return {source.choice([*SCALARS, (1, "a")]): item for item in items}
    return items if kind == 2 else tuple(items)


class WireTest(unittest.TestCase):
    def test_values_come_back_as_they_were(self) -> None:
        source = random.Random(1)
        for _ in range(500):
            value = draw(source, 3)
            text = wire.dumps(value)
            self.assertEqual(repr(wire.loads(text)), repr(value))
            self.assertRegex(text, r"\A[ -~]*\Z")

    def test_a_file_name_that_is_not_utf8_keeps_its_bytes(self) -> None:
        self.assertEqual(wire.loads(wire.dumps("a\udcff")), b"a\xff")

    def test_data_that_holds_itself_is_refused(self) -> None:
        loop: List[Any] = []
        loop.append(loop)
        with self.assertRaisesRegex(wire.ShapeError, "holds itself"):
            wire.dumps(loop)

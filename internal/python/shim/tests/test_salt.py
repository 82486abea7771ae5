"""The salt package does what trees count on."""

import ast
import importlib
import os
import pathlib
import sys
import tempfile
import unittest

from salt.exceptions import CommandExecutionError, CommandNotFoundError
from salt.modules import cmdmod
from salt.utils import data, decorators, dictupdate, files, json, path
from salt.utils.decorators import path as needs


class SaltTest(unittest.TestCase):
    def test_every_file_imports_and_has_the_grammar_of_the_oldest_python(self) -> None:
        for file in [*pathlib.Path("salt").rglob("*.py"), *pathlib.Path("plan_shim").glob("*.py")]:
            if sys.version_info >= (3, 8):
                ast.parse(file.read_text("utf-8"), str(file), feature_version=(3, 6))
            if file.name != "yaml.py":
                importlib.import_module(".".join(file.with_suffix("").parts).replace(".__init__", ""))

    def test_six_has_its_moves(self) -> None:
        self.assertEqual(importlib.import_module("salt.ext.six.moves.urllib.parse").quote("a b"), "a%20b")

    def test_paths_lead_through_maps_and_lists(self) -> None:
        tree = {"a": [{"b": 1}, "second"], 80: {True: "on"}, "none": None}
        for key, want in {"a:b": 1, "a:1": "second", "a:-1": "second", "a:2": "?", "80:true": "on", "none": None, "none:x": "?"}.items():
            self.assertEqual(data.traverse_dict_and_list(tree, key, "?"), want, key)

    def test_merging(self) -> None:
        first, second = {"a": {"x": [1], "y": 1}}, {"a": {"x": [1, 2]}, "b": 2}
        self.assertEqual(dictupdate.merge(first, {"a": {"x": [3]}}, merge_lists=True), {"a": {"x": [1, 3], "y": 1}})
        self.assertEqual(dictupdate.merge(first, second, "overwrite"), second)
        self.assertEqual(first, {"a": {"x": [1], "y": 1}})
        self.assertIs(dictupdate.update(first, second), first)
        self.assertEqual(first, {"a": {"x": [1, 2], "y": 1}, "b": 2})
        self.assertEqual(data.compare_dicts({"a": 1, "b": 1}, {"b": 1, "c": 2}), {"a": {"old": 1, "new": ""}, "c": {"old": "", "new": 2}})

    def test_text_files_are_utf8(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            name = os.path.join(folder, "file")
            with files.flopen(name, "w") as stream:
                json.dump(["é"], stream)
            with files.fopen(name, "rb") as stream:
                self.assertEqual(stream.read(), '["é"]'.encode())

    def test_programs(self) -> None:
        self.assertEqual(path.which_bin(["no-such-program", "sh"]), path.which("sh"))
        self.assertEqual(cmdmod.run("echo a | wc"), "a | wc")
        self.assertEqual(cmdmod.retcode("exit 3", python_shell=True), 3)
        with self.assertRaisesRegex(CommandNotFoundError, "no-such-program"):
            needs.which("no-such-program")(lambda: None)()

    def test_decorators(self) -> None:
        counter = iter(range(9))
        remembered = decorators.memoize(lambda _: next(counter))
        self.assertEqual([remembered([1]), remembered([2]), remembered([1])], [0, 1, 0])
        self.assertEqual(decorators.depends("os")(lambda: "ran")(), "ran")
        self.assertEqual(decorators.depends(False, fallback_function=lambda: "other")(lambda: "ran")(), "other")
        with self.assertRaisesRegex(CommandExecutionError, "no_such_module"):
            decorators.depends("no_such_module")(lambda: "ran")()

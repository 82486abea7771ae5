"""Salt's loader rules, and the maps of functions that users' code gets as __salt__, __states__ and __utils__."""

import functools
import importlib
import inspect
import sys
import types
from typing import Any, Callable, Dict, Iterator, List, Mapping, Optional, Set

from plan_shim.importer import Importer

Function = Callable[..., Any]


class Unavailable(KeyError):
    """There is no such function. broken says that a file which may define it could not be loaded."""

    def __init__(self, name: str, reason: str = "", broken: bool = False) -> None:
        super().__init__(name)
        self.reason = reason
        self.broken = broken

    def __str__(self) -> str:
        return f"'{self.args[0]}' is not available" + (f": {self.reason}" if self.reason else ".")


class Folder:
    """The modules of one folder, such as _modules. A file is imported only when a name that it may have is asked for."""

    def __init__(self, name: str, provides: Dict[str, List[str]], importer: Importer, describe: Callable[[BaseException], str]) -> None:
        self.name = name
        # The files that may define each module, as plan has read from their text.
        self.provides = provides
        self.importer = importer
        self.describe = describe
        self.functions: Dict[str, Function] = {}
        self.loaded: Set[str] = set()
        self.loading: Set[str] = set()

    def find(self, name: str) -> Function:
        """A file that did not load is tried again each time, as a state may since have installed what it lacks."""
        missing = Unavailable(name)
        for file in self.provides.get(name.partition(".")[0], ()):
            if name in self.functions:
                break
            try:
                self.load(file)
            except Unavailable as refusal:
                missing = Unavailable(name, refusal.reason, refusal.broken)
        if name not in self.functions:
            raise missing
        return self.functions[name]

    def load_all(self) -> List[Unavailable]:
        refusals = []
        for file in sorted({file for files in self.provides.values() for file in files}):
            try:
                self.load(file)
            except Unavailable as refusal:
                refusals.append(refusal)
        return refusals

    def load(self, file: str) -> None:
        if file in self.loaded or file in self.loading:
            return
        qualified = f"{self.name}.{file}"
        self.loading.add(file)
        # As in Salt, a file can import its neighbours by their bare names while it loads.
        self.importer.folders.append(self.name + "/")
        try:
            importlib.invalidate_caches()
            module = importlib.import_module(qualified)
            self._replace_stand_ins(module)
            if inspect.isfunction(vars(module).get("__init__")):
                vars(module)["__init__"](self.importer.presets["__opts__"])
            names = _names_of(module, file)
        except (Exception, SystemExit) as error:
            sys.modules.pop(qualified, None)
            if isinstance(error, Unavailable) and error.args[0] == file:
                raise
            raise Unavailable(file, f"{self.name}/{file} could not be loaded: {self.describe(error)}", broken=True) from None
        finally:
            self.importer.folders.pop()
            self.loading.discard(file)
        self.loaded.add(file)
        for function, target in _functions_of(module).items():
            for name in names:
                self.functions.setdefault(f"{name}.{function}", target)

    def _replace_stand_ins(self, module: types.ModuleType) -> None:
        """Salt sets its globals after a file has run. It keeps the file's own __opts__ as defaults, and a grain's own __salt__."""
        own = dict(vars(module))
        self.importer.equip(module)
        if isinstance(own.get("__opts__"), dict):
            module.__opts__.update({**own["__opts__"], **module.__opts__})
        if self.name == "_grains":
            vars(module)["__salt__"] = own["__salt__"]


def _names_of(module: types.ModuleType, file: str) -> List[str]:
    """Follows LazyLoader._process_virtual of Salt 3006."""
    aliases = list(getattr(module, "__virtual_aliases__", ()))
    if not hasattr(module, "__virtual__"):
        return [file] + aliases
    verdict, reason = module.__virtual__(), None
    if isinstance(verdict, tuple):
        verdict, reason = (verdict + (None,))[:2]
    if not verdict:
        raise Unavailable(file, f"'{file}' __virtual__ returned False" + (f": {reason}" if reason else ""))
    if verdict != file:
        file = getattr(module, "__virtualname__", verdict if isinstance(verdict, str) else file)
    return [file] + aliases


def _functions_of(module: types.ModuleType) -> Dict[str, Function]:
    renamed = getattr(module, "__func_alias__", {})
    found = {}
    for name in getattr(module, "__load__", dir(module)):
        target = getattr(module, name)
        imported = getattr(target, "__module__", None) != module.__name__ and getattr(target, "__name__", None) == name
        is_function = inspect.isfunction(target) or isinstance(target, functools.partial) or hasattr(target, "__wrapped__")
        if is_function and not imported and not name.startswith("_"):
            found[renamed.get(name, name)] = target
    return found


class Functions(Mapping[str, Function]):
    """A folder's functions, over plan's own."""

    def __init__(self, folder: Folder, builtin: Mapping[str, Function]) -> None:
        self._folder = folder
        self._builtin = builtin

    def __getitem__(self, name: str) -> Function:
        try:
            return self._folder.find(str(name))
        except Unavailable:
            if name not in self._builtin:
                raise
        return self._builtin[name]

    def __iter__(self) -> Iterator[str]:
        self._folder.load_all()
        return iter(sorted({*self._folder.functions, *self._builtin}))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> "Module":
        if module.startswith("_"):
            raise AttributeError(module)
        return Module(self, module)


class Module:
    """Lets salt.cmd.run stand for salt["cmd.run"]."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions = functions
        self._name = name

    def __getattr__(self, function: str) -> Function:
        found: Optional[Function] = self._functions.get(f"{self._name}.{function}")
        if found is None:
            raise AttributeError(f"'{self._name}.{function}' is not available.")
        return found

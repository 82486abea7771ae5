"""A tree's code, with the globals that Salt gives it."""

import copy
import functools
import inspect
import sys
import types
from typing import Any, Callable, Dict, List, Set

import salt.exceptions
import salt.utils.data
from plan_shim import faults, wire
from plan_shim.importer import Importer
from plan_shim.loader import Folder, Function, Functions

# Takes a folder, the name of one of plan's own functions, and its arguments.
CallBack = Callable[[str, str, List[Any], Dict[str, Any]], Any]

FOLDERS = ("_utils", "_modules", "_states", "_grains", "_runners", "_pillar")


class Tree:
    """The dictionaries are changed in place, since modules keep hold of them."""

    def __init__(self, bundle: Dict[str, Any], call_back: CallBack) -> None:
        self.grains: Dict[str, Any] = {}
        self.pillar: Dict[str, Any] = {}
        self.opts: Dict[str, Any] = {}
        self.context: Dict[str, Any] = {}
        self.shown: Set[str] = set(bundle["shown"].values())
        self.importer = Importer(bundle["texts"], bundle["shown"], ["", "_utils/"])
        self.folders = {name: Folder(name, bundle["provides"].get(name, {}), self.importer, self.describe) for name in FOLDERS}
        self.prepared: Set[str] = set()

        def functions(folder: str) -> Dict[str, Function]:
            def proxy(name: str) -> Function:
                return lambda *args, **kwargs: call_back(folder, name, list(args), kwargs)

            return {name: proxy(name) for name in bundle["builtin"].get(folder, ())}

        builtin = functions("_modules")
        self._answer_here(builtin)
        self.salt = Functions(self.folders["_modules"], builtin)
        runners = functions("_runners")
        runners["salt.cmd"] = lambda fun, *args, **kwargs: self.salt[fun](*args, **kwargs)
        self.importer.folder_presets["_runners"] = {"__salt__": Functions(self.folders["_runners"], runners)}

        # It comes last, so that a file such as _utils/json.py hides nothing of Python's own.
        finders: List[Any] = sys.meta_path
        finders.append(self.importer)
        self.importer.preset(
            {
                "__salt__": self.salt,
                "__states__": Functions(self.folders["_states"], functions("_states")),
                "__utils__": Functions(self.folders["_utils"], _SaltUtils()),
                "__grains__": self.grains,
                "__pillar__": self.pillar,
                "__opts__": self.opts,
                "__context__": self.context,
            }
        )

    def describe(self, error: BaseException) -> str:
        return faults.describe(error, self.shown)

    def _answer_here(self, builtin: Dict[str, Function]) -> None:
        """The plain forms of the commonest questions need no round trip."""

        def getter(data: Dict[str, Any], remote: Function) -> Function:
            def get(*args: Any, **kwargs: Any) -> Any:
                given = dict(zip(("key", "default"), args), **kwargs)
                if len(args) > 2 or not isinstance(given.get("key"), str) or not set(given) <= {"key", "default", "delimiter"}:
                    return remote(*args, **kwargs)
                return salt.utils.data.traverse_dict_and_list(data, given["key"], given.get("default", ""), given.get("delimiter", ":"))

            return get

        def whole(data: Dict[str, Any], remote: Function) -> Function:
            return lambda *args, **kwargs: remote(*args, **kwargs) if args or kwargs else copy.deepcopy(data)

        for module, data in (("pillar", self.pillar), ("grains", self.grains)):
            for function, local in (("get", getter), ("items", whole)):
                name = f"{module}.{function}"
                if name in builtin:
                    builtin[name] = local(data, builtin[name])

    def call_state(self, name: str, function: Function, args: Dict[str, Any], low: Dict[str, Any]) -> Any:
        states = self.folders["_states"]
        module = name.partition(".")[0]
        low = dict(args, **low)
        self.importer.preset({"__low__": low, "__sls__": low.get("__sls__")})
        prepare = states.functions.get(module + ".mod_init")
        if prepare is not None and module not in self.prepared and prepare(low):
            self.prepared.add(module)
        if name.endswith(".mod_watch"):
            return call_with_known(function, dict(args, sfun=low["fun"]))
        return function(**args)

    def run_script(self, file: str, text: str, names: Dict[str, Any]) -> Any:
        """Runs a #!py file or a template, with the globals of Salt's salt.utils.templates.py."""
        self.shown.add(file)
        module = types.ModuleType(file.rpartition("/")[2].partition(".")[0])
        given = dict(self.importer.presets, __file__=file, salt=self.salt, grains=self.grains, pillar=self.pillar, opts=self.opts)
        vars(module).update({**given, **names})
        exec(compile(text, file, "exec"), vars(module))
        # Salt sets these after the file has run, so "salt" has the functions even after an "import salt.exceptions".
        vars(module).update({name: names.get(name, item) for name, item in given.items()})
        if not callable(getattr(module, "run", None)):
            raise salt.exceptions.SaltRenderError(f"{file} has no function run()")
        return module.run()

    def read_grains(self) -> Dict[str, Any]:
        """As in Salt, a grain that fails is left out, and each function sees the grains so far."""
        folder = self.folders["_grains"]
        warnings = [refusal.reason for refusal in folder.load_all() if refusal.broken]
        found: Dict[str, Any] = {}
        for name, function in folder.functions.items():
            try:
                offered = {"grains": self.grains, "proxy": None}
                grains = function(**{key: offered[key] for key in inspect.signature(function).parameters if key in offered})
                if isinstance(grains, dict):
                    wire.dumps(grains)
                    found.update(grains)
                    self.grains.update(grains)
            except (Exception, SystemExit) as error:
                warnings.append(f"the grains of {name} are left out: {self.describe(error)}")
        return {"grains": found, "warnings": warnings}


def call_with_known(function: Function, offered: Dict[str, Any]) -> Any:
    """Calls a function with those of the arguments that it takes."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return function(**offered)
    return function(**{name: value for name, value in offered.items() if name in parameters})


class _SaltUtils(Dict[str, Function]):
    """Salt's own utilities are in __utils__ too, as "files.fopen" is."""

    def __contains__(self, name: object) -> bool:
        try:
            return callable(self[str(name)])
        except AttributeError:
            return False

    def __missing__(self, name: str) -> Any:
        return functools.reduce(getattr, name.split("."), salt.utils)

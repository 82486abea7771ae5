"""Imports modules from text in memory. It is the first file to run, so it imports nothing of the shim at its top."""

import importlib
import importlib.machinery
import sys
import types
from typing import Any, Dict, List, Optional


class LazyPackage(types.ModuleType):
    """Imports a submodule at its first use. Trees count on Salt having imported most of itself."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            return importlib.import_module(self.__name__ + "." + name)
        except ImportError as error:
            raise AttributeError(str(error)) from None


class Importer:
    """A finder and loader for files that are given as a map from a path to its text."""

    def __init__(self, texts: Dict[str, str], shown: Dict[str, str], folders: List[str]) -> None:
        self.texts = texts
        self.shown = shown
        self.folders = folders
        # What each module has among its globals before its first line runs.
        self.presets: Dict[str, Any] = {}
        # What the modules of one folder have instead.
        self.folder_presets: Dict[str, Dict[str, Any]] = {}
        self.modules: List[types.ModuleType] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        parent = sys.modules.get(name.rpartition(".")[0])
        if parent is not None and getattr(parent, "__loader__", None) is not self:
            return None
        for folder in self.folders:
            stem = folder + name.replace(".", "/")
            is_package = any(known.startswith(stem + "/") for known in self.texts)
            file = stem + ".py"
            if is_package and (stem + "/__init__.py" in self.texts or file not in self.texts):
                file = stem + "/__init__.py"
            if is_package or file in self.texts:
                loader: Any = self
                return importlib.machinery.ModuleSpec(name, loader, loader_state=file, is_package=file.endswith("/__init__.py"))
        return None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> Optional[types.ModuleType]:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        assert module.__spec__ is not None
        file = module.__spec__.loader_state
        module.__file__ = self.shown.get(file, "<plan>/" + file)
        self.equip(module)
        exec(compile(self.texts.get(file, ""), module.__file__, "exec"), vars(module))
        self.modules.append(module)

    def preset(self, names: Dict[str, Any]) -> None:
        """Sets globals in all modules, also those to come."""
        self.presets.update(names)
        for module in self.modules:
            self.equip(module)

    def equip(self, module: types.ModuleType) -> None:
        vars(module).update(self.presets, **self.folder_presets.get(module.__name__.partition(".")[0], {}))


class ShimImporter(Importer):
    """Serves the shim and its salt package. A Salt that happens to be installed is never used."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        spec = super().find_spec(name)
        if spec is None and name.startswith("salt."):
            raise ModuleNotFoundError(f"'{name}' is not in the small salt package that plan provides", name=name)
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> Optional[types.ModuleType]:
        return None if spec.submodule_search_locations is None else LazyPackage(spec.name)


def main(bundle: Dict[str, Any]) -> None:
    finders: List[Any] = sys.meta_path
    finders.insert(0, ShimImporter(bundle["shim"], {}, [""]))
    importlib.import_module("plan_shim.main").main(bundle, sys.argv[1:])

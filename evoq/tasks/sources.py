"""Workers run the user's modules as this process first saw them, however their files are edited later."""

import sys
import sysconfig
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import NamedTuple


class Source(NamedTuple):
    path: str
    content: bytes


_seen: dict[str, tuple[ModuleSpec, Source]] = {}


def loaded_sources() -> dict[str, Source]:
    """Of the modules that are loaded, and are neither installed nor evoq's."""
    sources, standard = {}, sysconfig.get_path("stdlib")
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if type(module) is type(sys) else None
        if not (spec and isinstance(spec.loader, SourceFileLoader)) or name.partition(".")[0] == "evoq":
            continue
        path = str(spec.origin)
        if (
            name != spec.name
            or path.startswith(standard)
            or "site-packages" in path
            or "dist-packages" in path
        ):
            continue
        with suppress(OSError):
            if name not in _seen or _seen[name][0] is not spec:
                _seen[name] = spec, Source(path, Path(path).read_bytes())
            sources[name] = _seen[name][1]
    return sources


class SourceFinder:
    """In `sys.meta_path`, it serves these sources in place of their files."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources = sources

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if source := self._sources.get(name):
            return spec_from_file_location(name, source.path, loader=_Loader(name, source))
        return None


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, source.path)
        self._content = source.content

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._content, self.path, "exec", dont_inherit=True)

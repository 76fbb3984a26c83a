"""A digest of the user's own task and strategy, which tells when their code has changed.

It is made from syntax trees, so comments, docstrings, layout and the files' places do not count.
"""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple, TypeGuard

from evoq.config.base import Settings
from evoq.config.objects import passed_object
from evoq.config.plugins import import_own
from evoq.config.task_names import class_of
from evoq.tasks.base import Environment
from evoq.tasks.catalogue import open_task

LIBRARIES = ("evoq", "gymnasium")
"""Their tasks and strategies go by name."""

SCRIPT = "__main__"


class Source(NamedTuple):
    """A module's digest, and the modules that it may import."""

    digest: str
    imports: list[str]


_loaded: dict[str, tuple[ModuleSpec, Source]] = {}
"""A process goes on running a module as it first was, however its file is edited."""


def code_digest(settings: Settings, task: Environment) -> str | None:
    """None if no code is the user's. The `task` is open, so its modules have been imported."""
    others = getattr(settings, "other_tasks", ())
    compiled = {name: open_task(name) for name in others if class_of(name)}
    compiled |= {settings.task: task} if task.compiled else {}
    entry_points = [
        *(
            entry
            for name in (settings.task, *others)
            if name not in compiled
            for entry in _task_entry_points(name)
        ),
        *(getattr(settings, role, "") for role in ("strategy", "fitness")),
    ]
    passed = {entry: value for entry in entry_points if (value := passed_object(entry)) is not None}
    entry_points = [entry for entry in entry_points if entry not in passed]
    named = [entry.split(":", 1) for entry in entry_points if ":" in entry]
    roots = {module for module, _ in named if module.partition(".")[0] not in LIBRARIES}
    packages = {module.partition(".")[0] for module in roots}
    sources = [_script({name for module, name in named if module == SCRIPT})] if SCRIPT in roots else []
    sources += [Source(_digest(each.code), []) for each in compiled.values() if each.code]
    sources += [Source(_digest(_unnamed(value)), []) for value in passed.values()]
    waiting, seen = [*roots, *(name for source in sources for name in source.imports)], {SCRIPT, ""}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        spec = _find(name)
        if spec and spec.has_location and _is_own(spec, packages):
            sources.append(_source(name, spec))
            waiting += sources[-1].imports
    return _digest(sorted(source.digest for source in sources)) if sources else None


def _task_entry_points(name: str) -> Iterator[str]:
    """As module:name: what registers the task, what makes it, and what wraps it."""
    identity = name.partition("(")[0].strip()
    import gymnasium

    module, _, wanted = identity.rpartition(":")
    if module:
        import_own(module)
        yield identity
    for spec in gymnasium.registry.values():
        if wanted in (spec.id, spec.id.removesuffix(f"-v{spec.version}")):
            for entry in (spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)):
                maker: Any = getattr(entry, "func", entry)
                named = getattr(maker, "__qualname__", type(maker).__name__).partition(".")[0]
                yield maker if isinstance(maker, str) else f"{getattr(maker, '__module__', '')}:{named}"


def _find(name: str) -> ModuleSpec | None:
    """A module's spec, found without importing anything."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if "." not in name:
        return find_spec(name) or PathFinder.find_spec(name, [str(Path.cwd())])
    parent = _find(name.rpartition(".")[0])
    with suppress(KeyError):  # a namespace package within one that has not been imported
        return PathFinder.find_spec(name, list(parent.submodule_search_locations or []) if parent else [])
    return None


def _is_own(spec: ModuleSpec, packages: set[str]) -> bool:
    """Of installed packages, only those that hold the task or the strategy are the user's."""
    package, path = spec.name.partition(".")[0], Path(str(spec.origin))
    if package in LIBRARIES:
        return False
    if {"site-packages", "dist-packages"} & set(path.parts):
        return package in packages
    return not path.is_relative_to(sysconfig.get_path("stdlib"))


def _source(name: str, spec: ModuleSpec) -> Source:
    if name in _loaded and _loaded[name][0] is spec:
        return _loaded[name][1]
    content = b""
    try:
        content = spec.loader.get_data(spec.origin)  # type: ignore[union-attr]
        source = _parsed(ast.parse(content), spec.parent or "")
    except (AttributeError, OSError, SyntaxError, ValueError, RecursionError):  # such as a compiled extension
        source = Source(_digest(content), [])
    if name in sys.modules:
        _loaded[name] = spec, source
    return source


def _script(names: set[str]) -> Source:
    """Only what these names need of the running script, since the rest starts runs and is often edited."""
    script = sys.modules[SCRIPT]
    try:
        tree = ast.parse(Path(script.__file__ or "").read_bytes())
    except (AttributeError, OSError, SyntaxError):  # a notebook or a prompt, which has only compiled code
        objects = [getattr(script, name, None) for name in sorted(names)]
        return Source(_digest([_compiled(each, set()) for each in objects]), [])
    statements = [inner for outer in tree.body for inner in (outer.body if _is_main(outer) else [outer])]
    kept: list[ast.stmt] = []
    names = names | {"register"}
    while more := [each for each in statements if each not in kept and _defined(each) & names]:
        kept += more
        names |= {node.id for each in more for node in ast.walk(each) if isinstance(node, ast.Name)}
    return _parsed(ast.Module([each for each in statements if each in kept], []), script.__package__ or "")


def _defined(statement: ast.AST) -> set[str]:
    """The names that a statement binds. One that registers a task counts as binding `register`."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.alias(name=name, asname=alias):
            return {alias or name.partition(".")[0]}
        case ast.Call(func=ast.Name(id="register") | ast.Attribute(attr="register")):
            return {"register"}
    return {name for child in ast.iter_child_nodes(statement) for name in _defined(child)}


def _compiled(value: Any, seen: set[str]) -> Any:
    """The instructions of a class or function in the script, and of whatever they name there."""
    script = vars(sys.modules[SCRIPT])
    if isinstance(value, CodeType):
        named = [name for name in value.co_names if name in script and name not in seen]
        seen.update(named)
        parts = [*value.co_consts, *(script[name] for name in named)]
        return [value.co_code, value.co_names, [_compiled(part, seen) for part in parts]]
    if isinstance(value, type) and value.__module__ == SCRIPT:
        members = [member for name, member in vars(value).items() if name != "__firstlineno__"]
        return [_compiled(part, seen) for part in (*value.__bases__, *members)]
    if getattr(value, "__module__", None) == SCRIPT and hasattr(value, "__code__"):
        return [_compiled(part, seen) for part in (value.__code__, *(value.__defaults__ or ()))]
    return value if isinstance(value, int | float) else None


def _unnamed(value: Any, depth: int = 3) -> Any:
    """The instructions of a function or class that cannot be imported, and the numbers that it holds."""
    parts: list[Any] = []
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, [_unnamed(part, depth) for part in value.co_consts]]
    if isinstance(value, partial):
        parts = [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, type):
        parts = [member for name, member in vars(value).items() if name != "__firstlineno__"]
    elif isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        parts = [
            value.__code__,
            *(value.__defaults__ or ()),
            *cells,
            *(each for each in named if isinstance(each, int | float)),
        ]
    return value if isinstance(value, int | float) else [_unnamed(part, depth - 1) for part in parts if depth]


def _parsed(tree: ast.Module, package: str) -> Source:
    tree.body = [statement for statement in tree.body if not _is_main(statement) or statement.orelse]
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                imports += [f"{module}.{alias.name}" for alias in node.names]
    return Source(_digest(_canonical(tree)), imports)


def _is_main(statement: ast.stmt) -> TypeGuard[ast.If]:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _canonical(node: Any) -> Any:
    """A tree without docstrings, and without the empty fields in which versions of Python differ."""
    if isinstance(node, list):
        return [_canonical(entry) for entry in node if not _is_inert(entry)]
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _canonical(value)) for name, value in ast.iter_fields(node))
    return type(node).__name__, [field for field in fields if field[1] not in (None, [])]


def _is_inert(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]

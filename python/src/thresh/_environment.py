"""What is installed, here and on a worker. importlib.metadata would take longer than a small job does."""

import contextlib
import functools
import json
import os
import re
import sys
from collections.abc import Iterable

from thresh._version import __version__

DISTRIBUTION = "thresh_mr"

shipped_folder = ""  # in a worker, where the shipped files are


@functools.cache
def _listing(folder: str, changed: float) -> dict[str, str]:
    records = (name for name in os.listdir(folder) if name.endswith(".dist-info"))
    return {_normal(name.partition("-")[0]): os.path.join(folder, name) for name in records}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def records_in(folder: str) -> dict[str, str]:
    """Return the folder of each distribution's installation record, by the distribution's name."""
    try:
        return _listing(folder, os.stat(folder).st_mtime)
    except OSError:
        return {}


def installed_roots() -> list[str]:
    """List the entries of sys.path that hold the standard library or installed packages."""
    standard = os.path.dirname(os.__file__)
    folders = [os.path.abspath(entry) for entry in sys.path]
    return [
        folder
        for index, folder in enumerate(folders)
        if folder in (standard, os.path.join(standard, "lib-dynload"))
        or os.path.basename(folder) in ("site-packages", "dist-packages")
        or (index > 0 and records_in(folder))
    ]


def _records() -> dict[str, str]:
    return {name: record for root in reversed(installed_roots()) for name, record in records_in(root).items()}


def _version(record: str) -> str:
    return os.path.basename(record).removesuffix(".dist-info").partition("-")[2]


@functools.cache
def files_of(record: str) -> list[str]:
    with contextlib.suppress(OSError), open(os.path.join(record, "RECORD"), encoding="utf-8") as lines:
        return [line.rsplit(",", 2)[0].strip('"') for line in lines]
    return []


@functools.cache
def _modules_of(record: str) -> frozenset[str]:
    return frozenset(re.split(r"[/.]", file, maxsplit=1)[0] for file in files_of(record))


def versions(modules: Iterable[str]) -> dict[str, str]:
    """Return those of Python, of this package, and of the distributions that have some top-level modules."""
    records = _records()
    names = set()
    for module in {"cloudpickle", *modules}:
        if _normal(module) in records:
            names.add(_normal(module))
        else:
            names.update(name for name, record in records.items() if module in _modules_of(record))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python, "thresh": __version__} | {name: _version(records[name]) for name in sorted(names)}


def check() -> None:
    """Exit with a message if this host lacks one of the versions that the last argument has."""
    here = {name: _version(record) for name, record in _records().items()} | versions(())
    for name, wanted in json.loads(sys.argv[-1]).items():
        if here.get(name) != wanted:
            sys.exit(f"it has {f'{name} {here[name]}' if name in here else f'no {name}'}, and the caller has {name} {wanted}")


def executable() -> str:
    """Return the engine that was installed with this package. Another on PATH may be of another version."""
    if given := os.environ.get("THRESH_EXECUTABLE"):
        return given
    for folder in [os.path.dirname(os.path.dirname(__file__)), *installed_roots()]:
        record = records_in(folder).get(DISTRIBUTION)
        for file in files_of(record) if record else []:
            # pip install --target records a path that it does not use.
            for path in (os.path.join(folder, file), os.path.join(folder, "bin", "thresh")):
                if file.endswith("bin/thresh") and os.path.isfile(path):
                    return os.path.normpath(path)
    raise RuntimeError("the thresh executable was not installed with this package: install thresh-mr with pip, or set THRESH_EXECUTABLE")

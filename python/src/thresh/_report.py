"""An exception in a user's function, on its way to the caller."""

import contextlib
import linecache
import os
import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thresh import _environment
from thresh._graph import Call
from thresh._places import describe_briefly

_MAX_FRAMES = 3
_MAX_SUMMARY_LINES = 3
_MAX_LINE = 300
_MAX_PICKLE = 1 << 20
_PACKAGE = os.path.dirname(__file__) + os.sep

Frame = tuple[str, int, str]  # a file, a line, and a function


@dataclass
class Report:
    summary: str
    call: Call | None
    record: str
    frames: list[Frame]  # only the user's, outermost first
    exception: bytes | None

    def detail(self) -> str:
        """The caller makes this again, since only it has the text of a notebook's cells."""
        lines = [f"  in {self.call}"] if self.call else []
        if self.record:
            lines.append(f"  input record: {self.record}")
        if len(self.frames) > _MAX_FRAMES:
            lines.append(f"  ({len(self.frames) - _MAX_FRAMES} outer frames are not shown)")
        for file, number, function in self.frames[-_MAX_FRAMES:]:
            lines.append(f'  File "{file}", line {number}, in {function}')
            if text := linecache.getline(file, number).strip():
                lines.append(f"    {_clip(text)}")
        return "\n".join(lines)


def _clip(line: str) -> str:
    """Shorten a line, which may quote the input, and keep it from commanding a terminal."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line[:_MAX_LINE])
    return shown + "…" * (len(line) > _MAX_LINE)


def summarize(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = "(its message could not be made)"
    lines = text.splitlines()
    text = "\n".join(map(_clip, lines[:_MAX_SUMMARY_LINES])) + " …" * (len(lines) > _MAX_SUMMARY_LINES)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def make(
    error: BaseException, call: Call | None, record: tuple[Any, ...], freeze: Callable[[object], bytes], shipped: dict[str, str]
) -> Report:
    """`shipped` gives the caller's path for each file that has come from there."""
    stack = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in traceback.walk_tb(error.__traceback__)]
    stack = [frame for frame in stack if not frame[0].startswith((_PACKAGE, "<thresh", "<frozen "))]
    libraries = tuple(root + os.sep for root in _environment.installed_roots())
    own = [frame for frame in stack if not frame[0].startswith(libraries)] or stack
    frames = [(shipped.get(file, file), line, function) for file, line, function in own]
    summary = summarize(error) + _advise(error)
    return Report(summary, call, _clip(describe_briefly(record[0])) if record else "", frames, _pickle(error, freeze))


def _advise(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        return "; if that is a module of your own, import it before the action, or name it in ship="
    if (
        isinstance(error, FileNotFoundError)
        and _environment.shipped_folder
        and os.path.abspath(str(error.filename)).startswith(_environment.shipped_folder)
    ):
        return "; if that is a file of your own, name it in ship=, or the folder of the package that it belongs to"
    return ""


def _pickle(error: BaseException, freeze: Callable[[object], bytes]) -> bytes | None:
    """Pickling calls an exception's class with its args, which fails or garbles it if __init__ takes others."""
    for candidate in (error, _WithoutInit(error, vars(error)), _WithoutInit(error, {})):
        with contextlib.suppress(Exception):
            frozen = freeze(candidate)
            if len(frozen) <= _MAX_PICKLE and str(pickle.loads(frozen)) == str(error):
                return frozen
    return None


@dataclass
class _WithoutInit:
    error: BaseException
    attributes: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self.error), self.error.args, self.attributes)


def _rebuild(kind: type[BaseException], args: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    return error

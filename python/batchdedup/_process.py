"""Runs the binary: keywords become flags, its log becomes progress and warnings, and a failure an exception."""

import contextlib
import datetime
import difflib
import functools
import importlib.metadata
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeAlias

from ._errors import BY_EXIT_CODE, BatchdedupWarning, Error
from ._progress import Progress

Location: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = Location | float | datetime.date
Flag: TypeAlias = Value | Iterable[Value] | None

# These say how the binary talks to this package.
OWN_FLAGS = {"json", "log-format", "help"}
SECONDS_TO_STOP = 10


@functools.cache
def binary() -> str:
    """Returns the path of the binary that was installed with this package, or that BATCHDEDUP_BINARY names."""
    if chosen := os.environ.get("BATCHDEDUP_BINARY"):
        return chosen
    name = "batchdedup.exe" if sys.platform == "win32" else "batchdedup"
    site = Path(__file__).parent.parent
    candidates = [site / "bin" / name]  # where pip install --target puts it
    for distribution in importlib.metadata.distributions(name="batchdedup", path=[str(site)]):
        candidates += [Path(file.locate()) for file in distribution.files or [] if file.name == name]
    for candidate in candidates:
        if candidate.is_file():
            return str(candidate.resolve())
    raise Error("the batchdedup binary is missing: install the package with pip, or set BATCHDEDUP_BINARY")


@functools.cache
def flag_types() -> dict[str, dict[str, str]]:
    """Returns the type of each flag of each command. The binary is asked, so the keywords are always its flags."""
    return dict(json.loads(subprocess.check_output([binary(), "__flags"])))


def text_of(value: Value) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


def values_of(flag: Flag) -> list[str]:
    if flag is None:
        return []
    if isinstance(flag, Iterable) and not isinstance(flag, str):
        return [text_of(value) for value in flag]
    return [text_of(flag)]


def flag_arguments(command: str, flags: Mapping[str, Flag]) -> list[str]:
    types = flag_types()[command]
    keywords = [name.replace("-", "_") for name in types if name not in OWN_FLAGS]
    arguments = []
    for keyword, flag in flags.items():
        if keyword not in keywords:
            guesses = difflib.get_close_matches(keyword, keywords, n=1)
            hint = f"did you mean {guesses[0]!r}?" if guesses else f"see: batchdedup {command} --help"
            raise TypeError(f"{command} has no keyword {keyword!r}; {hint}")
        name = keyword.replace("_", "-")
        if isinstance(flag, Mapping):
            raise TypeError(f"{keyword} takes text as the command line does, such as ['COLUMN=VALUE'], and no dict")
        if isinstance(flag, bool) and types[name] != "bool":
            raise TypeError(f"{keyword} takes a value, not {flag}")
        values = values_of(flag)
        if types[name] == "stringSlice" and not isinstance(flag, str):
            # The binary reads such a flag as a line of CSV, and an item of a list may hold a comma.
            values = ['"' + value.replace('"', '""') + '"' for value in values]
        arguments += [f"--{name}={value}" for value in values]
    return arguments


def call(command: str, positional: Sequence[Value], flags: Mapping[str, Any], stdin: bytes = b"") -> dict[str, Any]:
    """Runs a command that prints one line of JSON, and returns that."""
    return dict(json.loads(output(command, positional, flags, stdin)))


def output(
    command: str, positional: Sequence[Value], flags: Mapping[str, Any], stdin: bytes = b"", *, as_json: bool = True
) -> bytes:
    """Runs a command, and returns its standard output."""
    arguments = [binary(), *command.split(), "--log-format=json", *flag_arguments(command, flags)]
    if as_json and "json" in flag_types()[command]:
        arguments.append("--json")
    words = [text_of(value) for value in positional]
    if any(word.startswith("-") for word in words):
        arguments.append("--")
    pipe = subprocess.PIPE
    with (
        subprocess.Popen([*arguments, *words], stdin=pipe, stdout=pipe, stderr=pipe) as child,
        ThreadPoolExecutor(2) as pool,
    ):
        assert child.stdin and child.stdout and child.stderr
        try:
            pool.submit(feed, child.stdin, stdin)
            printed = pool.submit(child.stdout.read)
            message = follow_log(child.stderr)
            child.wait()
        finally:
            stop(child)
    if child.returncode != 0:
        raise failure(child.returncode, message, printed.result())
    return printed.result()


def feed(pipe: IO[bytes], data: bytes) -> None:
    with contextlib.suppress(OSError), pipe:  # a command that fails does not read it all
        pipe.write(data)


def follow_log(log: IO[bytes]) -> str:
    """Shows progress and warnings until the log ends. Returns its last error."""
    progress = Progress()
    message = ""
    try:
        for line in log:
            match parse_object(line):
                case {"level": "INFO", "stage": stage, "done": done, "total": total}:
                    progress.show(stage, done, total)
                case {"level": "WARN", "msg": text}:
                    warn(text)
                case {"level": "ERROR", "msg": text, "exit_code": _}:
                    message = text
                case {"level": "ERROR", "msg": text}:
                    warn(text)
                case _:  # Spark's own log, or a crash
                    sys.stderr.write(line.decode(errors="replace"))
    finally:
        progress.clear()
    return message


def warn(text: str) -> None:
    """Warns at the line that has called this package."""
    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(text, BatchdedupWarning, stacklevel=level)


def parse_object(line: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError):
        return {}


def stop(child: "subprocess.Popen[bytes]") -> None:
    """Ends a child that is still running, as after Ctrl-C. It gets time to release its locks."""
    try:
        # Ctrl-C in a terminal has reached the child too, and a second signal would kill it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(0.25)
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(SECONDS_TO_STOP)
    finally:
        child.kill()
        child.wait()


def failure(exit_code: int, message: str, printed: bytes) -> Error:
    ending = f"was killed by signal {-exit_code}" if exit_code < 0 else f"ended with exit code {exit_code}"
    details = parse_object(printed.rstrip().rpartition(b"\n")[2])
    return BY_EXIT_CODE.get(exit_code, Error)(message or f"batchdedup {ending}", exit_code, details)

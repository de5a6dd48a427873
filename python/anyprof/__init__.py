"""Reads the profiles of AI accelerators, by calling the anyprof program that came with this module."""

from __future__ import annotations

import json
import os
import subprocess
import warnings
from collections.abc import Sequence
from importlib.metadata import distribution
from typing import Any, Union

__all__ = ["AnyprofError", "PartialResultWarning", "analyse", "program", "report", "sql"]

PathOrUrl = Union[str, "os.PathLike[str]"]

_PARTIAL = 6
_FORMATS = {"text": "csv,json", "db": "db"}


class AnyprofError(Exception):
    """The program gave no result. `code` is its exit code."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


class PartialResultWarning(UserWarning):
    """Part of the input was damaged, and the result covers the rest."""


def program() -> str:
    """The path of the binary: $ANYPROF, or else the one that was installed with this module."""
    if "ANYPROF" in os.environ:
        return os.environ["ANYPROF"]
    (binary,) = (file for file in distribution("anyprof").files or () if file.parts[-2:] == ("bin", "anyprof"))
    return os.path.abspath(binary.locate())


def _call(command: str, *arguments: PathOrUrl, **options: object) -> Any:
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]
    line = [program(), command, "--json", "--log-level=error", *flags, "--", *arguments]
    result = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True)

    said = result.stderr.decode(errors="replace").strip()
    if result.returncode == _PARTIAL:
        warnings.warn(said, PartialResultWarning, stacklevel=3)
    elif result.returncode:
        raise AnyprofError(said or f"anyprof ended with code {result.returncode}", result.returncode)
    return json.loads(result.stdout)


def report(path: PathOrUrl, *, top: int | None = None, slo: str | None = None, partial: bool = False) -> dict[str, Any]:
    """Where the time went, as `anyprof report --json` gives it."""
    result: dict[str, Any] = _call("report", path, top=top, slo=slo, partial=partial)
    return result


def sql(path: PathOrUrl, query: str, *, partial: bool = False) -> list[dict[str, Any]]:
    """The rows of a query, which `pandas.DataFrame` takes as they are."""
    rows: list[dict[str, Any]] = _call("sql", path, query, partial=partial)
    return rows


def analyse(
    profiler_path: PathOrUrl, max_process_number: int | None = None, export_type: str | Sequence[str] | None = None
) -> list[str]:
    """Stands in for `torch_npu.profiler.profiler.analyse`, and returns the paths of the files that it wrote.

    `export_type` is "text", "db" or both; by default, what the capture was configured with.
    """
    types = [export_type] if isinstance(export_type, str) else list(export_type or ())
    if not set(types) <= set(_FORMATS):
        raise ValueError(f"export_type takes 'text' and 'db', not {export_type!r}")

    formats = ",".join(_FORMATS[name] for name in types) or None
    result = _call("export", profiler_path, threads=max_process_number, format=formats)
    return [file["path"] for capture in result["captures"] for file in capture["files"]]

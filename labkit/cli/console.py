"""Shared command-line behaviour: log messages and errors go to stderr, results to stdout."""

import atexit
import gc
import glob
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from labkit.errors import UserError, set_cli_flags
from labkit.model_types import find_application_packages

SiteOption = Annotated[Path, typer.Option("--web", metavar="DIR", help="The site's directory.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the run that has this name.")]
OverwriteOption = Annotated[
    bool, typer.Option("--force", help="Replace a file that this command did not write.")
]
ThreadsOption = Annotated[
    int | None, typer.Option("--hilos", "--threads", help="CPU threads.", show_default="physical cores")
]

GC_THRESHOLD = 100_000  # Allocations. At the default, collections take a fifth of the time to import PyTorch.


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # not cached, because a live display replaces sys.stderr


def create_app(description: str) -> typer.Typer:
    """Help is plain text because importing Rich would double the time that `--help` takes."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def run_app(app: typer.Typer, flags: Mapping[str, str] | None = None) -> None:
    """Run a command, printing log records of level INFO and above. `flags` is for `set_cli_flags`."""
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips a slow final collection of all that PyTorch and Numba loaded
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows cannot encode every character
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    for package in ("labkit", *find_application_packages()):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers = [_StderrHandler()]
    set_cli_flags(flags or {})
    try:
        # Explicit arguments stop Typer from expanding wildcards in every one of them on Windows.
        app(expand_arguments(app, sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:])
    except UserError as error:
        _exit_with_error(str(error))
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        _exit_with_error(
            f"{prefix}{error.strerror or error}. Check the path, its permissions and the free space."
        )
    except MemoryError:
        _exit_with_error("Out of memory. Close other programs, or ask for a smaller job.")
    finally:
        set_cli_flags(None)


def expand_arguments(app: typer.Typer, arguments: Sequence[str]) -> list[str]:
    """Expand a leading `~/`, and wildcards in positional arguments only. Windows shells expand neither."""
    commands = getattr(typer.main.get_command(app), "commands", {})
    parameters = commands[arguments[0]].params if arguments and arguments[0] in commands else []
    value_flags = {
        flag for option in parameters if not getattr(option, "is_flag", True) for flag in option.opts
    }
    expanded = []
    is_option_value = False
    for argument in arguments:
        if argument.startswith(("~/", "~\\")):
            argument = os.path.expanduser(argument)  # noqa: PTH111 (Path would also normalise it)
        is_pattern = (
            not is_option_value and not argument.startswith("-") and not {"*", "?"}.isdisjoint(argument)
        )
        matches = sorted(glob.glob(argument)) if is_pattern else []  # noqa: PTH207 (it may be absolute)
        expanded += matches or [argument]
        is_option_value = not is_option_value and argument in value_flags
    return expanded


@contextmanager
def handle_interrupt() -> Iterator[None]:
    """Wrap resumable work, so that Ctrl-C ends it with one line and exit status 130."""
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        raise typer.Exit(130) from None


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _exit_with_error(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(1)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command so that each dataclass parameter becomes one option per field."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if is_dataclass(parameter.annotation)
    }
    flat_parameters: list[Parameter] = []
    for name, parameter in parameters.items():
        flat_parameters += signature(groups[name]).parameters.values() if name in groups else [parameter]

    def call_command(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
        command(**arguments)

    call_command.__doc__ = command.__doc__
    call_command.__signature__ = Signature(flat_parameters)  # type: ignore[attr-defined]  # read by Typer
    return call_command

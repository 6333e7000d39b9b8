"""Import a method that the command line names as `module:name` or `file.py:name`."""

import importlib
import inspect
import sys
from operator import attrgetter
from pathlib import Path
from typing import Any

import click


def import_method(specification: str) -> Any:
    """Return a built-in method's name unchanged. A class or a factory is called."""
    module_name, colon, name = specification.rpartition(":")
    if not colon:
        return specification
    directory = Path.cwd()
    if module_name.endswith(".py"):
        directory, module_name = Path(module_name).resolve().parent, Path(module_name).stem
    sys.path.insert(0, str(directory))  # a console script lacks it, unlike `python -m`
    importlib.invalidate_caches()
    try:
        target = attrgetter(name)(importlib.import_module(module_name))
        is_factory = inspect.isfunction(target) and not inspect.signature(target).parameters
        return target() if inspect.isclass(target) or is_factory else target
    except Exception as error:  # the user's module decides what is raised
        message = f"{specification} cannot be loaded: {type(error).__name__}: {error}"
        raise click.BadParameter(message, param_hint="--method") from error

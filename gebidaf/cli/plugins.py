"""--plugin: a user's Python file, which registers models."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from gebidaf.errors import InputError


def import_plugin(name: str) -> None:
    """As when Python runs a script, the file may import those beside it."""
    path = Path(name).expanduser()
    spec = spec_from_file_location(f"gebidaf_plugin_{path.stem}", path) if path.is_file() else None
    if not (spec and spec.loader):
        raise InputError(f"the plugin {name} is no Python file")
    sys.path.append(str(path.resolve().parent))
    sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])

"""Prints the path of the newest Python on this machine that the installed TensorFlow supports.

It looks on the path and among pyenv's versions, and falls back on the Python that runs it.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import metadata
from pathlib import Path


def candidates() -> Iterator[str | Path]:
    classifiers = "\n".join(metadata("tensorflow").get_all("Classifier", []))
    supported = sorted(map(int, re.findall(r"Python :: 3\.(\d+)", classifiers)), reverse=True)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for minor in (minor for minor in supported if minor > sys.version_info.minor):
        yield from filter(None, [shutil.which(f"python3.{minor}")])
        yield from sorted(pyenv.glob(f"versions/3.{minor}.*[0-9]/bin/python"))
    yield sys.executable


def works(python: str | Path) -> bool:
    """pyenv puts a stand-in on the path for each version, which fails unless it is selected."""
    return subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode == 0


print(next(filter(works, candidates())))

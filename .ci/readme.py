"""Runs the README's examples against the installed package, outside the checkout.

Lines that install or test are .ci/run's own, and are left out. So are blocks under a
`<!-- needs the network -->` or `<!-- runs until stopped -->` comment; the tests cover those.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"(<!--[^>]*-->\n)?```(sh|python)\n(.*?)```", re.DOTALL)
INSTALL = re.compile(r"^pip install \S+( && )?(pytest)?", re.MULTILINE)

readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
with tempfile.TemporaryDirectory() as folder:
    for comment, language, code in BLOCK.findall(readme):
        if not comment:
            print(code, flush=True)
            runner = ["bash", "-euc"] if language == "sh" else [sys.executable, "-c"]
            subprocess.run([*runner, INSTALL.sub("", code)], cwd=folder, check=True)

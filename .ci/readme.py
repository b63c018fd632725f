"""Runs the README's examples against the installed package, outside the checkout.

Lines that install or test are .ci/run's own, and are left out. So are blocks under a
`<!-- needs the network -->` or `<!-- runs until stopped -->` comment; the tests cover those.
With `--short`, only the first command and the quick start run.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"(<!--[^>]*-->\n)?```(sh|python)\n(.*?)```", re.DOTALL)
INSTALL = re.compile(r"^pip install \S+( && )?(pytest)?", re.MULTILINE)

readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
blocks = [(language, code) for comment, language, code in BLOCK.findall(readme) if not comment]
if "--short" in sys.argv:
    quick_start = next(block for block in blocks if "--flagfile=quick_start" in block[1])
    blocks = [blocks[0], quick_start]
with tempfile.TemporaryDirectory() as folder:
    for language, code in blocks:
        print(code, flush=True)
        runner = ["bash", "-euc"] if language == "sh" else [sys.executable, "-c"]
        subprocess.run([*runner, INSTALL.sub("", code)], cwd=folder, check=True)

"""Downloads SQuAD and writes the starter's line files."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # a checkout needs no install
    from gebidaf.cli.preprocessing import squad_preprocess

    squad_preprocess()

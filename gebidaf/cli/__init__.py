"""The `gebidaf` command."""

import gc
import sys
from collections.abc import Sequence

from gebidaf.cli.flags import help_text, parse
from gebidaf.cli.modes import MODES
from gebidaf.cli.terminal import as_a_command
from gebidaf.environment import spare_optional_imports
from gebidaf.gpus import require_gpus


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.set_threshold(100_000)  # importing and tracing make millions of objects, and little garbage
    spare_optional_imports()
    with as_a_command():
        if not arguments or {"--help", "-h", "--helpfull", "--helpshort"}.intersection(arguments):
            print(help_text({name: mode.__doc__ or "" for name, mode in MODES.items()}))
            return
        command, settings = parse(arguments)
        require_gpus(command.gpu)
        MODES[command.mode](command, settings)

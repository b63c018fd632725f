"""The `gebidaf` command."""

import gc
import sys
from collections.abc import Sequence

from absl.flags import FlagValues

from gebidaf import __version__
from gebidaf.cli.flags import parse, prepared, values_of
from gebidaf.cli.help import help_text
from gebidaf.cli.modes import MODES
from gebidaf.cli.terminal import as_a_command
from gebidaf.environment import own_the_process
from gebidaf.gpus import require_gpus


def main(arguments: Sequence[str] | None = None, flag_values: FlagValues | None = None) -> None:
    """`flag_values` may hold more flags than the command's own, as those of flags.py do."""
    arguments = sys.argv[1:] if arguments is None else arguments
    flag_values = FlagValues() if flag_values is None else flag_values
    gc.set_threshold(100_000)  # Importing and tracing make millions of objects, and little garbage.
    own_the_process()
    with as_a_command():
        if "--version" in arguments:
            print(f"gebidaf {__version__}")
        elif not arguments or {"--help", "-h", "--helpfull", "--helpshort"} & set(arguments):
            summaries = {name: mode.__doc__ or "" for name, mode in MODES.items()}
            modes = values_of("mode", prepared(arguments))
            print(help_text(summaries, modes[-1] if modes else None, flag_values))
        else:
            command, settings = parse(arguments, flag_values)
            require_gpus(command.gpu)
            MODES[command.mode](command, settings)

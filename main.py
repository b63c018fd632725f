"""The starter code's entry point: the same program as the `gebidaf` command."""

from flags import FLAGS
from gebidaf.cli import main

if __name__ == "__main__":
    main(flag_values=FLAGS)

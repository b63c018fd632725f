"""The command's flags as absl FlagValues, for scripts written against the starter code."""

from gebidaf.cli.flags import define_flags

FLAGS = define_flags()

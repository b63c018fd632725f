"""The command's flags, as in the starter code. `main.py` parses its arguments with these.

Add your own below, and read them anywhere as `absl.flags.FLAGS.name`:

    flags.DEFINE_float("my_weight", 0.5, "What it is for.")

A setting that a saved model should remember belongs to the model: see docs/own_models.md.
"""

from absl import flags

from gebidaf.cli.flags import define_flags

FLAGS = define_flags(flags.FLAGS)

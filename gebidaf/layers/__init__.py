"""Keras layers in `keras.ops`. Masks are explicit arguments, and true means a real token."""

import gebidaf.backend  # noqa: F401  (sets the process up before Keras loads)

"""Process settings that have to be in place before the backend loads. The user's own win."""

import os


def prepare_backend() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

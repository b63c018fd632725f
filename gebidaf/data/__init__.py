"""Batching: examples to tokens to windows to padded arrays."""

"""The official metrics, prediction files and the error analysis."""

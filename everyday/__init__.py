"""Everyday documents with questions as people type them, and the bundled readers' data."""

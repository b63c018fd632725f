"""Data files: reading each format into examples, and checking their labels."""

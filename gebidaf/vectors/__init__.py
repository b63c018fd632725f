"""Word vectors, and what a model knows about a word by its spelling."""

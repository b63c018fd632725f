"""Users' files as text, and the search for the parts that a reader should read."""

"""The reader in the shapes that other libraries expect."""

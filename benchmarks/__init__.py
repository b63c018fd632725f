"""Speed beside the peers, and the bundled reader's quality. See docs/speed.md."""

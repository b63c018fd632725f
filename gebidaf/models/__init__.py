"""One short file for each model, to be read with its paper open."""

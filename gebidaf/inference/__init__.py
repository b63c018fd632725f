"""The one path from text to answers, and the saved models that it reads with."""

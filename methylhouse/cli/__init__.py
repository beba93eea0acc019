"""The `methylhouse` command, and the text of every result."""

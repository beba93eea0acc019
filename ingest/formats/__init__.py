"""One module per file format. Each describes its layouts to the shared table reader."""

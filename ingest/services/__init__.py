"""Clients of public data services. They download into a local cache, which the file readers then load."""

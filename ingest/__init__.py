"""Parsing of files and service downloads into Arrow tables and diagnostics."""

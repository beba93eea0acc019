"""Readers of reference tables, in their publishers' layouts and in plain ones."""

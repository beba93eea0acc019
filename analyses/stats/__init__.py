"""Statistical methods on arrays. No module in this package accesses the database."""

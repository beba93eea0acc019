"""The warehouse file: connections, commits, migrations, IDs, matrices and runs."""

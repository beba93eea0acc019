"""The entry point of `python -m methylhouse`."""

from methylhouse.cli.app import main

main()

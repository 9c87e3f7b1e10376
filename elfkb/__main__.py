"""`python -m elfkb` is the `elfkb` command."""

from .shell.main import main

main()

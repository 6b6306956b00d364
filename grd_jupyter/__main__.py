"""`python -m grd_jupyter` is the `grd` program."""

from grd_jupyter.commands.cli import main

raise SystemExit(main())

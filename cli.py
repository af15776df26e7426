"""`python cli.py ...` in a checkout: the same program as `netgen`."""

import sys

import templates
from codegen.commands.main import main

if __name__ == "__main__":
    # Installing moves templates/ into the package. A bare checkout needs the same name.
    sys.modules["codegen.templates"] = templates
    sys.exit(main())

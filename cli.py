"""`python cli.py ...` in a checkout: the same program as `netgen`."""

import sys

from codegen.commands.main import main

if __name__ == "__main__":
    sys.exit(main())

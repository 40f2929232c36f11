"""`python -m centroda` is the `centroda` command."""

import sys

from centroda._cli import main

if __name__ == "__main__":
    sys.exit(main())

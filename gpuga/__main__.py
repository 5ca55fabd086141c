"""`python -m gpuga`."""

import sys

from gpuga.cli.main import main

if __name__ == "__main__":
    sys.exit(main())

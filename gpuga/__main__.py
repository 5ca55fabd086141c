"""The `gpuga` program, and `python -m gpuga`."""

import gc
import sys

from gpuga.cli.main import main


def run() -> int:
    """Run a command as the whole life of a process, and return its exit status."""
    # Collecting the libraries' objects as they load, and again at exit, costs most of a second.
    gc.set_threshold(300_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())

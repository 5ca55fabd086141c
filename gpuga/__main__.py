"""The `gpuga` program, and `python -m gpuga`."""

import gc
import io
import os
import sys

from gpuga.cli.main import main


def run() -> int:
    """Run a command as the whole life of a process, and return its exit status."""
    # Collecting the libraries' objects as they load, and again at exit, costs most of a second.
    gc.set_threshold(300_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # a closed pipe or a full disk, which Python would complain of at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())

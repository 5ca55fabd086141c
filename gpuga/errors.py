"""The errors that gpuga raises. Each message names the cause and the remedy."""

import re

# Control characters but the line end, marks that reorder text, and bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters in users' text that a terminal would obey, or JSON refuse."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class GpugaError(Exception):
    """A problem that the user can put right. The command line exits with status 2."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(GpugaError, ValueError):
    """A file or array cannot be used as it is."""


class SettingsError(GpugaError, ValueError):
    """A setting is unknown, of the wrong type or out of range."""


class BackendError(GpugaError, RuntimeError):
    """A backend cannot run here, or cannot give a result that can be trusted."""


class ResourceError(GpugaError, RuntimeError):
    """The job does not fit in the memory or disk space at hand."""


class OutputError(GpugaError, RuntimeError):
    """The output folder belongs to another run or cannot be written."""

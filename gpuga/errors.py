"""The errors that gpuga raises. Each message names the cause and the remedy."""


class GpugaError(Exception):
    """A problem that the user can put right. The command line exits with status 2."""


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

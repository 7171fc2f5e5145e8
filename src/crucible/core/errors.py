"""The one family of errors. Each message says where, what, and what to do."""


class CrucibleError(Exception):
    """Something that the user can mend. The command line prints it without a traceback."""


class InputError(CrucibleError):
    """A file, option or name that cannot be used as given."""


class SandboxError(CrucibleError):
    """This machine cannot confine untrusted code."""


class ModelsStopped(CrucibleError):
    """No further model call can be made: a server is down or refuses us, or a budget is spent."""


class StoreError(CrucibleError):
    """The database could not be read or written, as when its disk is full."""


class ProcessKilled(SandboxError):
    """Something outside ended a sandbox's process, as the kernel does when memory is short."""

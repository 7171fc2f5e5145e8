"""The one family of errors. Each message says where, what, and what to do."""


class CrucibleError(Exception):
    """Something that the user can mend. The command line prints it without a traceback."""


class InputError(CrucibleError):
    """A file, option or name that cannot be used as given."""


class SandboxError(CrucibleError):
    """This machine cannot confine untrusted code."""

"""What a confined process may read: Python, installed libraries, and nothing of the user's."""

import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/dev/urandom"),
)


def libraries() -> list[str]:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [path for path in (*user, *site.getsitepackages()) if Path(path).is_dir()]


def readable_and_listable(hidden: Iterable[str]) -> tuple[list[str], list[str]]:
    # Our own package holds the demo's references.
    secrets = {PACKAGE, *(Path(path).resolve() for path in hidden)}
    roots = (*_SYSTEM, f"{sys.base_prefix}/lib", sysconfig.get_path("stdlib"), *libraries())
    return all_but(secrets, {Path(root).resolve() for root in roots if Path(root).exists()})


def all_but(secrets: set[Path], roots: Iterable[Path]) -> tuple[list[str], list[str]]:
    """Landlock can only grant, so a folder that holds a secret is granted entry by entry."""
    pending = list(roots)
    readable = []
    listable = []
    while pending:
        path = pending.pop()
        if path in secrets or path.is_symlink():
            continue
        if any(path in secret.parents for secret in secrets):
            listable.append(str(path))
            with suppress(OSError):
                pending += path.iterdir()
        else:
            readable.append(str(path))
    return readable, listable

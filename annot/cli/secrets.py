"""Reading a password, token or key: never from an option, which other users could see in `ps`."""

import getpass
import sys

from annot.errors import AnnotError


def ask_secret(prompt: str, lacking: str) -> str:
    """What is typed unseen, or piped. `lacking` is the message if that is nothing."""
    secret = getpass.getpass(f"{prompt}: ") if sys.stdin.isatty() else sys.stdin.readline()
    if not secret.strip():
        raise AnnotError(lacking)
    return secret.rstrip("\r\n")

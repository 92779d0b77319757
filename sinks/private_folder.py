"""Where a running session leaves things for other processes of the same user."""

import os
import sys
import tempfile
from pathlib import Path


def private_folder() -> Path:
    """A temporary folder that no other user can read or write. Raises OSError."""
    temporary = Path(tempfile.gettempdir())
    if sys.platform == "win32":  # where each user has their own
        return temporary
    folder = temporary / f"gazewire-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private to this user")
    return folder

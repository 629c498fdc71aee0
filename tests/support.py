import os
import shutil

import pytest


def require(present, what):
    """Skip for a user who lacks it. CI must have everything."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def program(name):
    path = shutil.which(name)
    require(path, f"{name} on PATH")
    return path

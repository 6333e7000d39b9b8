import os

import pytest


def skip_missing_tool(name):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

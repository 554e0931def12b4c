import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real recordings, which are not part of the repository."""
    if "SKPRIM_DATA" not in os.environ:
        pytest.skip("SKPRIM_DATA is not set")
    return Path(os.environ["SKPRIM_DATA"])

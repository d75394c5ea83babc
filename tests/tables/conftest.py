import warnings

import pytest

from replica_solver import InputError, ReplicaWarning
from replica_solver.api._dataset import load


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file, or any other source as it is. The notes are in the result."""

    def read(content, y=None, **options):
        if isinstance(content, str | bytes):
            path = tmp_path / "table"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", ReplicaWarning)
            return load(content, y, **options)

    return read


@pytest.fixture
def refusal(read):
    """The message, as the command line shows it, with which `read` must refuse."""

    def refusal(content, y=None, **options):
        with pytest.raises(InputError) as caught:
            read(content, y, **options)
        return caught.value._with_flags()

    return refusal

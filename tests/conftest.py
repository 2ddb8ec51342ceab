import gc

import pytest
from threadpoolctl import threadpool_limits

gc.set_threshold(200_000)  # as in a job


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The workers already fill the cores, and a BLAS thread that waits for work keeps one busy."""
    with threadpool_limits(1):
        yield


def pytest_collection_modifyitems(items):
    """Whole runs take longest. Started first, they leave no worker alone with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")

import os

import pytest

# Small matrices run slower on several threads, and test workers already share the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["GBDIMPUTE_CACHE"] = str(tmp_path_factory.mktemp("cache"))

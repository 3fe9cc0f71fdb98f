from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from gbdimpute import cache

SOURCE = np.arange(6.0)


@pytest.fixture
def compute(tmp_path, monkeypatch):
    monkeypatch.setenv("GBDIMPUTE_CACHE", str(tmp_path / "cache"))
    return Mock(return_value=2 * SOURCE)


def test_the_key_covers_content_shape_settings_and_version(compute, monkeypatch):
    for _ in range(2):
        np.testing.assert_array_equal(cache.cached(compute, "a", SOURCE), 2 * SOURCE)
    assert compute.call_count == 1
    cache.cached(compute, "b", SOURCE)
    cache.cached(compute, "a", SOURCE + 1)
    cache.cached(compute, "a", SOURCE.reshape(2, 3))
    monkeypatch.setattr(cache, "__version__", "next")
    cache.cached(compute, "a", SOURCE)
    assert compute.call_count == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[:-40],
        lambda old: old.replace((2 * SOURCE).tobytes(), (3 * SOURCE).tobytes()),
    ],
)
def test_a_damaged_file_is_replaced(compute, damage):
    cache.cached(compute, "a", SOURCE)
    (path,) = cache.folder().iterdir()
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        np.testing.assert_array_equal(cache.cached(compute, "a", SOURCE), 2 * SOURCE)
    assert compute.call_count == 2


def test_a_folder_that_cannot_be_written_is_harmless(compute):
    cache.folder().touch()
    np.testing.assert_array_equal(cache.cached(compute, "a", SOURCE), 2 * SOURCE)


def test_runs_can_share_the_folder(compute):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: cache.cached(compute, "a", SOURCE), range(32)))
    np.testing.assert_array_equal(results, [2 * SOURCE] * 32)
    assert [path.suffix for path in cache.folder().iterdir()] == [".npz"]

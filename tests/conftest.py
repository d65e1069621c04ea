import gc
import os
import sys

import pytest

from labkit.cli.console import GC_THRESHOLD
from labkit.site import pages

gc.set_threshold(GC_THRESHOLD)
# Tests run in parallel, and on tiny tensors PyTorch's threads only spin while they wait for each other.
os.environ |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
# Compression is most of the time that git takes to commit a copy of the project.
os.environ["GIT_CONFIG_PARAMETERS"] = (
    f"{os.environ.get('GIT_CONFIG_PARAMETERS', '')} 'core.compression=0'".lstrip()
)
# Many tests write a whole site, and none simulates a power failure.
os.fsync = lambda file: None


def pytest_collection_finish():
    gc.freeze()  # Every garbage collection would otherwise traverse all imported modules.


@pytest.fixture(scope="session")
def bundled_files_without_gallery():
    files = pages._read_bundled_files()
    return {name: content for name, content in files.items() if not name.startswith("modelos/")}


@pytest.fixture(autouse=True)
def omit_gallery_from_sites(request, monkeypatch, bundled_files_without_gallery):
    """Every training copies the site. The gallery is four fifths of it, and few tests read it there."""
    is_site_test = request.path.parent.name in ("web", "labkit")
    if not (is_site_test or request.node.get_closest_marker("full_site")):
        monkeypatch.setattr(pages, "_read_bundled_files", lambda: bundled_files_without_gallery)


@pytest.fixture(autouse=True)
def seed_global_generators():
    """Seed the global generators of PyTorch and NumPy, if they are imported."""
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(0)

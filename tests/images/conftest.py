import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.images import Images
from tests.support.stack import IMAGE


@pytest.fixture(scope="module")
def images():
    """An image_dir that starts with the host's bases, as hard links."""
    parent = Path(tempfile.mkdtemp(prefix="runmoat-images-", dir="/var/tmp"))
    images = Images(parent)
    images.folder.mkdir()
    for base in IMAGE.resolve().parent.glob("base-*"):
        one_disk = base.stat().st_dev == parent.stat().st_dev
        subprocess.run(["cp", "-al" if one_disk else "-a", base, images.folder], check=True)
    yield images
    shutil.rmtree(parent)

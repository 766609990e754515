"""Published releases as test material, fetched by the ordinary package clients and kept under .tools/."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.clis import TOOLS


def _unpacked(name, version, fetch):
    target = TOOLS / "releases" / f"{name}-{version}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            subprocess.run(fetch, cwd=folder, check=True, capture_output=True)
            (archive,) = Path(folder).iterdir()
            with tarfile.open(archive) as tar:
                tar.extractall(Path(folder) / "files", filter="data")
            (top,) = (Path(folder) / "files").iterdir()
            if not target.exists():
                top.rename(target)
    return target


def sdist(name, version):
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--no-binary",
        name,
        f"{name}=={version}",
    ]
    return _unpacked(name, version, download)


def npm_package(name, version):
    return _unpacked(name, version, ["npm", "pack", f"{name}@{version}"])


def copy(source, target):
    shutil.copytree(
        source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.egg-info", "PKG-INFO")
    )

"""Published releases as test material, fetched by the ordinary package clients and kept under .tools/."""

import hashlib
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


def node_modules(packages):
    """A node_modules folder with these pinned packages, installed once."""
    digest = hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:12]
    prefix = TOOLS / "releases" / f"node-tools-{digest}"
    if not (prefix / "installed").exists():
        install = ["npm", "install", "--prefix", str(prefix), "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run([*install, *packages], check=True, capture_output=True)
        (prefix / "installed").touch()
    return prefix.resolve() / "node_modules"


def copy(source, target):
    generated = shutil.ignore_patterns("*.egg-info", "PKG-INFO", "__pycache__", ".nyc_output")
    shutil.copytree(source, target, dirs_exist_ok=True, ignore=generated)

"""What decides, besides its text, which parts of a shared file go back."""

import os
from collections.abc import Collection
from typing import NamedTuple

_MEMBER_FILES = ("", "package.json", "deno.json", "tsconfig.json", "Cargo.toml", "go.mod", "pom.xml")


class Scope(NamedTuple):
    kind: str  # the usual name for such a file
    folder: str  # of the file
    scripts: Collection[str]  # of the file, that the checks run
    linters: Collection[str]  # that the checks run
    absent: Collection[str]  # the files that the rerun lacks: new tests, and what the work deleted

    def lacks(self, member: str) -> bool:
        """Whether a file or a package that the file lists is gone, so that to list it would be an error."""
        paths = (os.path.normpath(os.path.join(self.folder, member, name)) for name in _MEMBER_FILES)
        return any(path in self.absent for path in paths)

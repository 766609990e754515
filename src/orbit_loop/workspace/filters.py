"""The user's clean and smudge filters, such as git-crypt's, for files that are not in their checkout."""

import shlex

from orbit_loop.workspace.repository import Repository

_COMMANDS = (".clean", ".smudge", ".process")


def filter_settings(repository: Repository) -> dict[str, str]:
    """Return settings that run each filter in the checkout, which has its keys and no agent's script."""
    root = shlex.quote(str(repository.root))
    git_dir = shlex.quote(str(repository.git_dir))
    enter = f"cd {root} && export GIT_DIR={git_dir} GIT_WORK_TREE={root} && unset GIT_INDEX_FILE && "
    settings = {}
    for name, value in repository.config:
        # Git LFS runs nothing from the files, and looks at the one that it is given by its name.
        if name.startswith("filter.") and not name.startswith("filter.lfs."):
            if value and name.endswith(".process"):
                value = enter + value
            elif value and name.endswith(_COMMANDS):
                value = enter.replace("%", "%%") + value
            settings[name] = value
    return settings

"""The npm packages of tests/node/package.json, installed under the build folder on first use."""

import fcntl
import functools
import shutil
import subprocess

from harness import BUILD, PATIENCE, ROOT


@functools.cache
def node_modules():
    """Returns their node_modules folder, for NODE_PATH."""
    wanted = (ROOT / "tests" / "node" / "package.json").read_text()
    folder = BUILD / "node"
    folder.mkdir(exist_ok=True)
    installed = folder / "installed.json"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != wanted:
            assert shutil.which("npm"), "npm is not on PATH"
            (folder / "package.json").write_text(wanted)
            subprocess.run(
                ["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit",
                 "--no-fund"],
                cwd=folder, stdout=subprocess.DEVNULL, check=True, timeout=PATIENCE,
            )
            installed.write_text(wanted)
    return folder / "node_modules"

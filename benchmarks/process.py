"""Run a command and take its wall time and peak memory from the operating system."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


class CommandFailed(Exception):
    """A measured command exited with an error."""


@dataclass
class Finished:
    seconds: float
    megabytes: float
    output: str


def measure(command: list[str], environment: dict[str, str], directory: Path) -> Finished:
    # A child's peak RSS starts at its parent's, so a fresh, small interpreter is the parent.
    with tempfile.NamedTemporaryFile("r") as usage:
        done = subprocess.run(
            [sys.executable, "-P", "-S", __file__, usage.name, *command],
            env=environment,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            said = (done.stdout + done.stderr)[-3000:]
            raise CommandFailed(f"{' '.join(command)} exited with {done.returncode}:\n{said}")
        return Finished(**json.load(usage), output=done.stdout)


def _launch(usage_file: str, *command: str) -> int:
    start = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = {"seconds": time.monotonic() - start, "megabytes": peak_bytes / 2**20}
    Path(usage_file).write_text(json.dumps(figures))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_launch(*sys.argv[1:]))

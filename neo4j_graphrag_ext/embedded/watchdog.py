"""Runs the JVM and ends it when the owner ends, however that happens.

A script for a bare interpreter: `watchdog.py OWNER_PID LOG SCRATCH COMMAND...`. It prints the
JVM's process id, and closes stdout when the JVM has ended. A "k" on stdin asks for a clean
shutdown that keeps the data. Any other byte, the end of stdin or the end of the owner also
removes the folder SCRATCH, if one is named. A parent-death signal would not do: it is Linux
only, fires when the starting thread ends, and removes nothing.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

SHUTDOWN_SECONDS = 120
# All else is withheld: NEO4J_CONF or JAVA_TOOL_OPTIONS would redirect the server.
INHERITED = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "TZ")


def watch(owner: int, log: Path, scratch: str, command: list[str]) -> None:
    dismissed = threading.Event()
    keep_data = threading.Event()

    def read_order() -> None:
        if os.read(0, 1) == b"k":
            keep_data.set()
        dismissed.set()

    def report_exit() -> None:
        java.wait()
        os.close(1)

    def owner_is_gone() -> bool:
        # A fork of the owner holds stdin open. Windows has no fork, and never reparents.
        return os.name == "posix" and os.getppid() != owner

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    with log.open("wb") as output:
        java = subprocess.Popen(
            command,
            env=environment | {"LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        os.write(1, f"{java.pid}\n".encode())
        threading.Thread(target=read_order, daemon=True).start()
        threading.Thread(target=report_exit, daemon=True).start()
        while not dismissed.wait(0.5) and not owner_is_gone():
            pass

    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    discard = bool(scratch) and not keep_data.is_set()
    if not discard:
        java.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            java.wait(SHUTDOWN_SECONDS)
    java.kill()
    java.wait()
    if discard or (scratch and owner_is_gone()):  # It may have died during a restart.
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    watch(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4:])

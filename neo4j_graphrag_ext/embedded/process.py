"""The owner's handle on a JVM that runs under `watchdog.py`."""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

_NEW_PROCESS_GROUP_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class WatchedProcess:
    def __init__(self, command: list[str], *, home: Path, log: Path, temporary: bool) -> None:
        script = Path(__file__).with_name("watchdog.py")
        arguments = [str(os.getpid()), str(log), str(home) if temporary else "", *command]
        log.write_bytes(b"")
        with log.open("ab") as errors:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", str(script), *arguments],
                cwd=home,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                # Out of reach of the terminal's Ctrl-C: the owner needs the server to clean up.
                start_new_session=True,
                creationflags=_NEW_PROCESS_GROUP_ON_WINDOWS,
            )
        assert self._watchdog.stdin and self._watchdog.stdout
        self._orders, self._reports = self._watchdog.stdin, self._watchdog.stdout
        self.pid = int(self._reports.readline() or 0)
        self._exit = threading.Thread(target=self._reports.read, daemon=True)
        self._exit.start()

    def has_ended(self, within: float) -> bool:
        self._exit.join(within)
        return not self._exit.is_alive()

    def end(self, *, keep_data: bool) -> None:
        with contextlib.suppress(OSError), self._orders:
            self._orders.write(b"k" if keep_data else b"d")
        self._watchdog.wait()
        self._exit.join()
        self._reports.close()

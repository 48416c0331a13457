"""Lays out a Neo4j home folder: password, settings, plugins and the JVM's arguments."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from neo4j_graphrag_ext.errors import SettingsError

USERNAME = "neo4j"
_PASSWORD_FILE = "embedded-password"
_HASH_ROUNDS = 1024
_OPENED_PACKAGES = ("java.nio", "java.io", "java.lang", "sun.nio.ch")


def claim(home: Path) -> None:
    """Make `home` private, unless it holds files that are not ours to overwrite."""
    home.mkdir(parents=True, exist_ok=True)
    if any(home.iterdir()) and not (home / _PASSWORD_FILE).exists():
        raise SettingsError(
            f"{home} holds files that the embedded server did not make. Choose an empty folder."
        )
    home.chmod(0o700)
    (home / _PASSWORD_FILE).touch(0o600)


def ensure_password(home: Path) -> str:
    """The home's password. Set before the first start, so the default one never works."""
    if password := (home / _PASSWORD_FILE).read_text(encoding="ascii"):
        return password
    password = secrets.token_hex(16)
    salt = secrets.token_bytes(32)
    digest = salt + password.encode()
    for _ in range(_HASH_ROUNDS):
        digest = hashlib.sha256(digest).digest()
    # What `neo4j-admin dbms set-initial-password` writes, without its JVM and its command line.
    credential = f"{USERNAME}:SHA-256,{digest.hex()},{salt.hex()},{_HASH_ROUNDS}:\n"
    _write(home / "data" / "dbms" / "auth.ini", credential)
    _write(home / _PASSWORD_FILE, password)
    return password


def install_plugins(home: Path, jars: Sequence[Path]) -> None:
    """Neo4j looks for procedures only in `plugins`, even if they are on the class path."""
    plugins = home / "plugins"
    shutil.rmtree(plugins, ignore_errors=True)
    plugins.mkdir()
    for jar in jars:
        shutil.copyfile(jar, plugins / jar.name)


def write_settings(home: Path, *, port: int, database: str, heap_megabytes: int) -> None:
    settings = {
        "server.default_listen_address": "127.0.0.1",
        "server.default_advertised_address": "127.0.0.1",
        "server.bolt.listen_address": f"127.0.0.1:{port}",
        "server.bolt.advertised_address": f"127.0.0.1:{port}",
        "server.http.enabled": "false",
        "server.https.enabled": "false",
        "dbms.usage_report.enabled": "false",
        "server.bolt.telemetry.enabled": "false",
        "dbms.security.procedures.unrestricted": "gds.*",
        "initial.dbms.default_database": database,
        "server.memory.pagecache.size": f"{heap_megabytes // 2}m",
        "db.tx_log.preallocate": "false",
        "db.tx_log.rotation.retention_policy": "keep_none",
        # Otherwise a clean shutdown idles for 10 s.
        "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
    }
    lines = "".join(f"{name}={value}\n" for name, value in settings.items())
    _write(home / "conf" / "neo4j.conf", lines)


def java_arguments(
    home: Path, class_path: Sequence[Path], main_class: str, heap_megabytes: int
) -> list[str]:
    # In a file, as the class path is longer than a Windows command line may be.
    joined = os.pathsep.join(jar.as_posix() for jar in class_path)
    quoted = joined.replace("\\", "\\\\").replace('"', '\\"')
    _write(home / "conf" / "classpath", f'-cp "{quoted}"\n')
    (home / "tmp").mkdir(exist_ok=True)
    return [
        f"-Xmx{heap_megabytes}m",
        "-XX:+UseParallelGC",
        "-XX:-UsePerfData",  # Its file would outlive a killed JVM.
        "-Djava.awt.headless=true",
        f"-Djava.io.tmpdir={home / 'tmp'}",
        f"-Djna.tmpdir={home / 'tmp'}",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED_PACKAGES),
        f"@{home / 'conf' / 'classpath'}",
        main_class,
        f"--home-dir={home}",
        f"--config-dir={home / 'conf'}",
        "--console-mode",
    ]


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(os.fsencode(text))

"""For maintainers: rewrite the pinned lists after changing a version in `releases.py`.

Run `python scripts/repin.py` in the checkout, with Maven on the PATH.
"""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from neo4j_graphrag_ext.embedded.releases import GDS_GROUP, RELEASES, Release


def _pom(release: Release) -> str:
    roots = [("org.neo4j", "neo4j", release.neo4j_version)]
    roots += [(GDS_GROUP, artifact, release.gds_version) for artifact in release.gds_artifacts]
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version></dependency>"
        for group, artifact, version in roots
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>pins</groupId><artifactId>pins</artifactId><version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )


def _pin(repository: Path, jar: Path) -> str:
    *group, artifact, version, _ = jar.relative_to(repository).parts
    classifier = jar.stem.removeprefix(f"{artifact}-{version}").removeprefix("-")
    coordinates = ":".join(filter(None, [".".join(group), artifact, version, classifier]))
    return f"{coordinates} {hashlib.sha256(jar.read_bytes()).hexdigest()}\n"


def repin(release: Release, folder: Path) -> None:
    repository = folder / "repository"  # Empty at first, so no locally built jar gets pinned.
    (folder / "pom.xml").write_text(_pom(release))
    options = [f"-Dmaven.repo.local={repository}", "-Dmdep.outputFile=classpath"]
    command = ["mvn", "--quiet", "--strict-checksums", *options, "dependency:build-classpath"]
    subprocess.run(command, cwd=folder, check=True)
    entries = (folder / "classpath").read_text().split(os.pathsep)
    jars = [entry for entry in entries if entry.endswith(".jar")]
    release.pin_file.write_text("".join(_pin(repository, Path(jar)) for jar in jars))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in RELEASES.values():
            repin(each, Path(scratch))

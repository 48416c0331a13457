"""The Neo4j releases that we can run, and the jars that each one is pinned to."""

from dataclasses import dataclass
from pathlib import Path

from neo4j_graphrag_ext.errors import SettingsError

GDS_GROUP = "org.neo4j.gds"
_GDS_ARTIFACTS = ("proc", "proc-sysinfo", "opengds-extension", "open-model-catalog")


@dataclass(frozen=True)
class Jar:
    coordinates: str  # group:artifact:version[:classifier]
    sha256: str

    @property
    def path(self) -> str:
        """Where the jar lies in a Maven repository."""
        group, artifact, version, *classifier = self.coordinates.split(":")
        name = "-".join([artifact, version, *classifier])
        return f"{group.replace('.', '/')}/{artifact}/{version}/{name}.jar"

    @property
    def is_gds(self) -> bool:
        return self.coordinates.startswith(f"{GDS_GROUP}:")


@dataclass(frozen=True)
class Release:
    neo4j_version: str
    gds_version: str
    gds_artifacts: tuple[str, ...]
    main_class: str

    @property
    def pin_file(self) -> Path:
        return Path(__file__).with_name("pins") / f"neo4j-{self.neo4j_version}.txt"

    def jars(self) -> list[Jar]:
        """In class path order."""
        lines = self.pin_file.read_text(encoding="ascii").splitlines()
        return [Jar(*line.split()) for line in lines]


RELEASES = {
    "5.26": Release(
        neo4j_version="5.26.30",
        gds_version="2.13.9",
        gds_artifacts=(*_GDS_ARTIFACTS, "open-write-services"),
        main_class="org.neo4j.server.CommunityEntryPoint",
    ),
    "2026.01": Release(
        neo4j_version="2026.01.4",
        gds_version="2.26.0",
        gds_artifacts=_GDS_ARTIFACTS,
        main_class="org.neo4j.server.Neo4jCommunity",
    ),
    # Maven has no GDS for this one.
    "2026.08": Release(
        neo4j_version="2026.08.1",
        gds_version="",
        gds_artifacts=(),
        main_class="org.neo4j.server.Neo4jCommunity",
    ),
}


def find_release(name: str) -> Release:
    if name not in RELEASES:
        raise SettingsError(
            f"The embedded server has no release {name!r}. Choose {' or '.join(RELEASES)}."
        )
    return RELEASES[name]

"""Member links: the only thing of ours that touches the user's nodes, and only on request."""

from collections.abc import Mapping

from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.lease import Lease

_BATCH = 5000
_CYPHER = statements.load("members")


def mend_member_links(lease: Lease, wanted: Mapping[str, str]) -> None:
    """Leave exactly these links, given as the leaf's id by the entity's element id.

    Existing links prove nothing: entity resolvers move them, and reloads remove them.
    """

    def compare() -> tuple[dict[str, str], list[str]]:
        missing, wrong = dict(wanted), []
        for row in lease.database.stream(_CYPHER["existing"], index=lease.index):
            for entity, link in row["links"]:
                if missing.get(entity) == row["community_id"]:
                    del missing[entity]
                else:
                    wrong.append(link)
        return missing, wrong

    missing, wrong = lease.database.patiently(compare)
    pairs = [(leaf, entity) for entity, leaf in missing.items()]
    for name, rows in (("unlink", wrong), ("link", pairs)):
        for at in range(0, len(rows), _BATCH):
            lease.write(_CYPHER[name], rows=rows[at : at + _BATCH])

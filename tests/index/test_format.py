"""What a later release stored is neither read nor touched."""

import pytest

from neo4j_graphrag_ext.errors import SettingsError


def test_a_newer_format_is_refused(graph, open_index):
    graph.add_villages(1)
    index = open_index()
    index.refresh()
    graph.run("MATCH (i:GraphRAGIndex) SET i.format = 3 REMOVE i.mapping")
    before = graph.snapshot()
    for use in (index.refresh, index.status, index.tree, index.drop, lambda: index.ask("Who?")):
        with pytest.raises(SettingsError, match=r"format 3.*Upgrade"):
            use()
    assert graph.snapshot() == before

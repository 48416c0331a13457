"""Reports for a whole tree, as extracts."""

from dataclasses import dataclass

from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.tree import Tree
from neo4j_graphrag_ext.build.reporting.composer import Composer, room_for_records
from neo4j_graphrag_ext.build.reporting.extracts import extract
from neo4j_graphrag_ext.build.reporting.fingerprints import Fingerprinter, Head
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from tests.build.planning.sketches import planned

TEMPLATE = Template("report", TokenCounter())
FINGERPRINTER = Fingerprinter(0, "", "")


@dataclass
class Written:
    tree: Tree
    composer: Composer
    briefs: dict
    reports: dict


def written(sketch, limit=1200, before=None):
    limits = Limits.within(room_for_records(TEMPLATE, limit))
    tree = planned(sketch, before and before.tree, limits, TEMPLATE.counter)
    composer, briefs, reports = Composer(tree, TEMPLATE, limit), {}, {}
    for community in tree.root.bottom_up():
        brief = briefs[community] = composer.brief(community, reports)
        entities = [record for record in community.all_records() if record.kind == "entity"]
        fingerprint = FINGERPRINTER(community, [Head.of(reports[c]) for c in community.children])
        reply = extract(brief.prompt, entities)
        reports[community] = composer.report(brief, fingerprint, reply, "extract")
    return Written(tree, composer, briefs, reports)

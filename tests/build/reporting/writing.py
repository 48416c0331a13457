"""Reports for a whole tree, as extracts."""

from dataclasses import dataclass

from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.passages import passages_of
from neo4j_graphrag_ext.build.planning.tree import Tree
from neo4j_graphrag_ext.build.reporting.composer import Composer, room_for_records
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.llm.replies import ReportReply
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from tests.build.planning.sketches import planned

TEMPLATE = Template("report", TokenCounter())


@dataclass
class Written:
    tree: Tree
    composer: Composer
    asked: dict
    reports: dict


def written(sketch, limit=1200, before=None):
    limits = Limits.within(room_for_records(TEMPLATE, limit))
    tree = planned(sketch, before and before.tree, limits, TEMPLATE.counter)
    composer, asked, reports = Composer(tree, TEMPLATE, limit), {}, {}
    for community in tree.root.bottom_up():
        community.passages = passages_of(community)
    for community in tree.root.bottom_up():
        asked[community] = composer.prompt(community, reports)
        below = {child: reports[child] for child in community.children}
        reports[community] = composer.extract(community, below, "extract")
        left_out = composer.report(asked[community], ReportReply("", "", 0, "", ())).left_out
        reports[community] = reports[community].model_copy(update={"left_out": left_out})
    return Written(tree, composer, asked, reports)

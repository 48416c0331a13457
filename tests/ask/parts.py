"""Pieces for the tests of a question's pure parts, and scripts for those on a real index."""

import itertools
import json

from neo4j_graphrag_ext.ask.material import Item
from neo4j_graphrag_ext.ask.prompts import PromptLimits, Prompts, Voice
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.results.reports import StoredRecord
from tests.scripted_model import Reply

_numbers = itertools.count()


def prompts_for(limit=8000, budget=24000):
    request = QuestionRequest("Why?", [], Scope(), budget, None)
    return Prompts(request, Voice(TokenCounter()), PromptLimits(limit, limit))


def record(text, kind="entity", **fields):
    """In a passage of its own. An entity is named by what comes before its colon."""
    id, name = f"grp-{next(_numbers)}-0", text.partition(":")[0] * (kind == "entity")
    given = {"id": id, "kind": kind, "text": text, "key": id, "name": name, "community_id": "0"}
    return Item.of_record(StoredRecord.model_construct(**given | fields))


def planning(kind="topic", searches=(), **fields):
    """A script for the model that gives this plan."""
    reply = Reply(json.dumps({"kind": kind, "searches": list(searches), **fields}))
    return lambda call: reply if call.kind == "plan" else None


def shown(model):
    """All that reached a chat prompt."""
    return "\n".join(call.data for call in model.calls if call.kind != "embed")

"""Makes each kind of call as the pipeline does."""

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.llm.client import Connection, Model
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.gate import Gate
from neo4j_graphrag_ext.llm.prompt import Line, Template
from neo4j_graphrag_ext.llm.replies import parse_report, without_reasoning
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop, each
from tests.scripted_model import Reply

KEY = "0f3a-key-of-the-test"


def prompt_of(task="report", records=3, text="Keeps the ledger of the mill."):
    lines = [Line(text, "p" if task == "reduce" else "e", at) for at in range(records)]
    return Template(task, TokenCounter()).render(lines)


def in_turn(*replies):
    """A script that gives these replies, and then the default."""
    return lambda call: replies[call.number] if call.number < len(replies) else None


def refusing(status, message, **fields):
    return Reply(status=status, error={"message": message, **fields})


class Caller:
    def __init__(self, client=None, tries=7, allowances=None, model="scripted", **values):
        self.settings = Settings(encoding="estimate", **values)
        self.name = model
        self.connection = Connection(Endpoint(self.settings, client))
        self.stop = Stop()
        self.model = Model(self.connection, Gate(self.settings), self.stop, tries)
        self.meter = Meter(self.settings, allowances)
        self.shown = ""

    def close(self):
        self.connection.close()

    def report(self, prompt=None):
        return self.model.complete(self.name, prompt or prompt_of(), parse_report, self.meter).value

    def reports(self, number):
        return each(lambda _: self.report(), range(number), self.settings.concurrency, self.stop)

    def answer(self, prompt=None):
        """Returns whether it is whole. The text is in `shown`."""

        def show(text):
            self.shown = without_reasoning(text)
            return bool(self.shown.strip())

        return self.model.stream(self.name, prompt or prompt_of("reduce"), show, self.meter)

    def embed(self):
        return self.model.embed("embedder", ["one", "two"], 2, self.meter)

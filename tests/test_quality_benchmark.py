import json
import re

from openai import OpenAI

from benchmarks.quality import judge, summary
from benchmarks.quality_methods import Attempt
from tests.scripted_model import Reply


def test_the_judge_is_blind_and_each_verdict_goes_to_its_own_answer(model):
    def verdicts(call):
        answers = re.findall(r"Answer (\w):\n(.*)", call.data)
        stated = [{"answer": a, "stated": [1, 9] * ("Ada" in text)} for a, text in answers]
        return Reply(json.dumps({"verdicts": stated}))

    model.script = verdicts
    question = {"id": "q", "kind": "narrow", "question": "Who?", "assertions": [{"text": "She."}]}
    texts = {"planned": "Ada [e1].", "hybrid": "Ben [r1].", "level": "Cy [f1]."}
    attempts = [Attempt("q", method, text, 1, 10, 0) for method, text in texts.items()]
    with OpenAI(base_url=model.url, api_key="unused") as client:
        judge(client, "scripted", question, attempts)
    assert [attempt.stated for attempt in attempts] == [[1], [], []]
    assert not re.search(r"planned|hybrid|level|\[\w1\]", model.calls[0].prompt)
    assert "| narrow | planned | 1 | 1 of 1 |" in summary([question], attempts)

"""What search reaches, on a real full-text index and a real vector index."""

import pytest

from tests.scripted_model import Reply, hashed_embeddings


def records_for(index, question, /, **options):
    return [s.text for s in index.context(question, **options).sources if s.kind != "finding"]


@pytest.mark.core
@pytest.mark.parametrize(
    ("entity", "question"),
    [
        ({"id": "铁扇公主", "description": "住在翠云山，持有芭蕉扇。"}, "谁有芭蕉扇？"),
        ({"id": "Мельник", "description": "Живёт у реки."}, "Где мельник?"),
        ({"id": "Ticket", "description": "เมื่อคืนไฟดับทั้งตึก"}, "ไฟดับที่ไหน"),
        ({"id": "Ward", "description": "Has the Röntgengerät."}, "Rontgengerat?"),
        ({"id": "Ward", "description": "Has the Röntgengerät."}, "Röntgengerät?"),
        ({"id": "Ward", "description": "Pediatrie."}, "Où est la pédiatrie?"),
        ({"id": "os.path_tools", "description": "A module."}, "Which tools exist?"),
    ],
)
def test_other_scripts_and_joined_names_are_found(graph, open_index, entity, question):
    graph.add_villages(3)
    graph.add([entity])
    index = open_index()
    index.refresh()
    assert records_for(index, question)[0].startswith(entity["id"])


def test_a_record_cut_from_its_leaf_is_found(graph, model, open_index):
    graph.add([{"id": "hub", "description": " ".join(f"Fact no{n}x." for n in range(900))}])
    index = open_index(prompt_tokens=2000)
    index.refresh()
    assert "no899x" not in model.calls[0].data
    assert any("no899x" in record for record in records_for(index, "What is no899x?"))
    [place] = index.entity("HUB").entities
    assert place.seen == "shortened"


@pytest.mark.core
def test_vectors_find_other_words_and_their_failure_is_told(graph, model, open_index):
    model.embed = lambda texts: hashed_embeddings([t.replace("alpacas", "llamas") for t in texts])
    graph.add_villages(3)
    graph.add([{"id": "Hermit", "description": "Breeds llamas."}])
    index = open_index(embedding_model="hashed")
    index.refresh()
    assert "Hermit: Breeds llamas." in records_for(index, "alpacas")

    model.script = lambda call: Reply(status=404) if call.kind == "embed" else None
    assert records_for(index, "alpacas") == []
    assert "vector search FAILED" in str(index.ask("llamas").receipt)


def test_a_small_tenant_beside_a_large_one_loses_nothing(graph, open_index):
    graph.add({"id": f"L{n}", "description": "llamas " * 90, "org": "big"} for n in range(400))
    graph.add([{"id": "Hermit", "description": "Has a barn, a well and llamas.", "org": "small"}])
    index = open_index(tenant_property="org", embedding_model="hashed")
    index.refresh()
    found = records_for(index, "llamas", index="small", budget=3000)
    assert found == ["Hermit: Has a barn, a well and llamas."]


NAMES_IN_OTHER_FORMS = {
    "운영팀": "운영팀이 무엇을 했나요?",
    "Онежская пристань": "Кто работал на Онежской пристани?",
    "ÜSKÜDAR KIYISI": "Üsküdar kıyısında ne var?",
    "Liman": "Limanlardan hangisi eski?",
    "سوق مطرح": "من يعمل بالسوق؟",
    "המגדלור": "מי גר במגדלור?",
    "Helsinki": "Mitä tapahtui Helsingissä?",
    "Kraków": "Co jest w Krakowie?",
    "Πειραιάς": "Τι έγινε στον Πειραιά;",
    "बंदरगाह": "बंदरगाहों में क्या हुआ?",
    "Spediteur": "Welche Spediteure kamen zu spät?",
    "WEISSTURM": "Wo steht der Weißturm?",
    "L'Hirondelle": "Que sait-on sur Hirondelle ?",
    "WHO": "What does WHO advise?",
    "IT": "Who runs IT?",
    "US": "What about the US?",
}


def test_names_are_found_in_other_forms_and_in_capitals(graph, open_index):
    filler = "Who told us that it is so? Кто там? Welche kamen?"
    graph.add({"id": f"Other {n}", "description": filler} for n in range(600))
    graph.add({"id": name, "description": "Thing."} for name in NAMES_IN_OTHER_FORMS)
    index = open_index(extractive=True)
    index.refresh()
    found = {
        name: f"{name}: Thing." in records_for(index, question, budget=3000)[:20]
        for name, question in NAMES_IN_OTHER_FORMS.items()
    }
    assert found == dict.fromkeys(NAMES_IN_OTHER_FORMS, True)
    assert index.search("Hirondelle").records[0].name == "L'Hirondelle"

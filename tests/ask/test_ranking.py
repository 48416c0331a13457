from neo4j_graphrag_ext.ask.ranking import RecordRanking
from neo4j_graphrag_ext.index.search import PassageHit
from neo4j_graphrag_ext.index.terms import phrases_of, stems_of


def hits(*texts):
    """One entity to a passage, named by what comes before its colon."""
    return [
        PassageHit(f"grp-{hash(text)}", "grc-0", 1, text, ["entity"], [text.partition(":")[0]])
        for text in texts
    ]


def names(ranking):
    return [match.item.text.partition(":")[0] for match in ranking.matches()]


def test_phrases_keep_a_name_whole_and_drop_function_words():
    assert phrases_of("What does libc6-dev's owner do?") == ["libc6-dev", "libc6", "dev", "owner"]
    assert phrases_of("谁是孙悟空?") == ["谁是", "是孙", "孙悟", "悟空"]
    assert phrases_of("The Who") == ["the", "who"]


def test_stems_join_the_forms_of_a_word():
    assert stems_of("The baker's ovens burned") == stems_of("bakers oven burning")


def test_a_named_entity_comes_before_better_matches():
    others = [f"Stall {n}: sells red apples and red pears by the mill" for n in range(30)]
    found = hits(*others, "Old Mill: " + "a long history " * 50)
    assert names(RecordRanking("Are red apples sold at the Old Mill?", found, []))[0] == "Old Mill"


def test_the_best_match_is_kept_however_long_and_then_short_records_win():
    filler = " and more" * 200
    found = hits(
        f"Best: rare comet tail{filler}",
        *(f"Long {n}: comet tail{filler}" for n in range(30)),
        "Short: comet",
    )
    order = names(RecordRanking("rare comet tail", found, []))
    assert (order[0], order[10]) == ("Best", "Short")


def test_words_that_the_best_matches_share_lead_to_further_records():
    found = hits("Supper: the meal, or dinner", "Feast: a meal and dinner", "Fast: no meal")
    ranking = RecordRanking("Where is the meal?", found, [])
    assert ranking.related_words() == ["dinner"]
    ranking.add_related(["dinner"], hits("Tavern: serves dinner"))
    assert names(ranking)[-1] == "Tavern"

"""Scores, against independent formulas; filters; and what lifts a record."""

import math
import random
from datetime import UTC, datetime, timedelta

import pytest

import memvow
from memvow import Draft, Query, Selector

WORDS = [f"w{number}" for number in range(400)]


def texts_of(hits):
    return [hit.record.text for hit in hits]


def cosine(left, right):
    dot = sum(a * b for a, b in zip(left, right, strict=True))
    return dot / math.hypot(*left) / math.hypot(*right)


@pytest.mark.parametrize("query_length", [1, 5, 20, 150])
def test_word_scores_are_bm25(ann, query_length):
    draw = random.Random(query_length)
    documents = [draw.choices(WORDS, k=draw.randint(3, 20)) for _ in range(300)]
    documents += [["w1", "w1", "w1", "w2"]]
    ann.remember_many([" ".join(words) for words in documents])
    # None of these may count in the statistics.
    ann.delete(ann.remember("w1 w3 gone").id)
    ann.remember("w1 w3 held", status="held")
    ann.remember("w1 w3 expired", expires_at=datetime(2001, 1, 1, tzinfo=UTC))
    query = ["w1", *draw.sample(WORDS[2:], query_length - 1)]
    mean = sum(map(len, documents)) / len(documents)
    holders = {word: sum(word in words for words in documents) for word in query}

    def bm25(words):
        return sum(
            math.log(1 + (len(documents) - holders[word] + 0.5) / (holders[word] + 0.5))
            * words.count(word)
            * 1.9
            / (words.count(word) + 0.9 * (0.5 + 0.5 * len(words) / mean))
            for word in query
        )

    best = max(map(bm25, documents))
    expected = {" ".join(words): bm25(words) / best for words in documents if bm25(words)}
    hits = ann.recall(" ".join(query), k=1000)
    assert {hit.record.text: hit.score for hit in hits} == pytest.approx(expected)
    assert ann.recall(" ".join(query), k=3) == hits[:3]


def test_vector_scores_are_cosines(store, ann):
    draw = random.Random(0)
    vectors = [[draw.gauss(0, 1 + at % 5) for _ in range(12)] for at in range(2500)]
    ann.remember("no vector")
    ann.remember("another embedder's", vector=vectors[0], embedder="other")
    ann.remember_many([Draft(str(at), vector=each) for at, each in enumerate(vectors)])
    expected = sorted(((cosine(v, vectors[0]), str(at)) for at, v in enumerate(vectors)))[::-1][:40]
    hits = store.provider.search(ann.scope, Query(vector=vectors[0], k=40))
    assert texts_of(hits) == [text for _, text in expected]
    assert [hit.score for hit in hits] == pytest.approx([score for score, _ in expected], abs=1e-5)
    for hit in hits:
        assert list(hit.record.vector) == pytest.approx(vectors[int(hit.record.text)], rel=1e-6)


@pytest.mark.filterwarnings("error")
def test_huge_and_zero_vectors_spoil_no_score(store, ann):
    vectors = {"huge": [3e38, -3e38], "zero": [0, 0], "plain": [1, 1]}
    ann.remember_many([Draft(text, vector=vector) for text, vector in vectors.items()])
    (hit,) = store.provider.search(ann.scope, Query(vector=[3e38, 3e38]))
    assert (hit.record.text, hit.score) == ("plain", pytest.approx(1))


LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"path": ("a", "b")}, {"where": Selector(path=("a",))}),
        ({"path": tuple("abcdé")}, {"where": Selector(path=tuple("abcdé"))}),
        ({"kind": "note"}, {"where": Selector(kinds=["note"])}),
        ({"sources": ("x", 'é"')}, {"where": Selector(source='é"')}),
        ({"key": "k\n"}, {"where": Selector(key="k\n")}),
        ({"metadata": {"é": "\0\\"}}, {"where": Selector(metadata={"é": "\0\\"})}),
        ({"metadata": {"n": 1, "b": True}}, {"where": Selector(metadata={"n": 1.0, "b": True})}),
        ({"observed_at": LONG_AGO}, {"where": Selector(observed_until=LONG_AGO + timedelta(1))}),
        ({}, {"accept": lambda record: "long" in record.text}),
    ],
)
def test_a_filter_applies_before_the_cut(ann, fields, options):
    wanted = ann.remember("a long and rambling text that mentions tea only in passing", **fields)
    ann.remember_many([f"tea {number}" for number in range(200)])
    assert wanted not in [hit.record for hit in ann.recall("tea", k=100)]
    assert [hit.record for hit in ann.recall("tea", k=1, **options)] == [wanted]


def test_an_answer_is_found_through_the_question_before_it(ann):
    turns = ["Hello", "Nice weather", "Which instrument do you play?", "The cello", "Lovely", "Bye"]
    for turn in turns:
        ann.remember(turn, source="chat:1")
        ann.remember(f"Other talk {len(turn)}", source="chat:2")
    hits = ann.recall("instrument")
    assert texts_of(hits) == [turns[2], "The cello", "Nice weather"]
    assert set(hits[1].reasons) == {"neighbours", "source"}


@pytest.mark.parametrize("where", [Selector(kinds=["note"]), Selector(metadata={"shown": True})])
def test_a_hidden_match_brings_in_no_neighbour(ann, where):
    shown = {"kind": "note", "metadata": {"shown": True}}
    ann.remember_many(["Which instrument?", Draft("The cello", **shown)], source="chat:1")
    ann.remember_many([Draft("Which sport?", **shown), Draft("Judo", **shown)], source="chat:2")
    assert ann.recall("instrument", where=where) == []
    assert texts_of(ann.recall("sport", where=where)) == ["Which sport?", "Judo"]


def test_a_label_that_the_query_names_lifts_its_record(ann):
    ann.remember_many(["Ann: Bob plays chess", "Bob: Ann plays chess"])
    assert texts_of(ann.recall("Ann chess"))[0] == "Ann: Bob plays chess"
    assert texts_of(ann.recall("Bob chess"))[0] == "Bob: Ann plays chess"


def test_recency_is_optional_and_halves_with_age(ann):
    now, week = datetime.now(UTC), timedelta(days=7)
    for age, city in enumerate(["Oslo", "Rome", "Lima"]):
        ann.remember(f"I live in {city}", observed_at=now - age * week)
    ann.remember("Fresh and irrelevant")
    assert {hit.score for hit in ann.recall("live")} == {1}
    hits = ann.recall("live", half_life=week)
    assert [text[-4:] for text in texts_of(hits)] == ["Oslo", "Rome", "Lima"]
    bonuses = [hit.reasons["recency"] / hit.reasons["words"] for hit in hits]
    assert bonuses == pytest.approx([0.3, 0.15, 0.075], rel=1e-3)


def noise(texts):
    return [[random.Random(f"{text}{at}").gauss(0, 1) for at in range(6)] for text in texts]


@pytest.mark.parametrize("reranker", [None, lambda query, texts: [-len(text) for text in texts]])
def test_scores_fall_from_at_most_one_and_their_reasons_add_up(reranker):
    draw, seen = random.Random(0), set()
    with memvow.open(":memory:", embedder=noise, reranker=reranker) as store:
        own, team = (store.scope(tenant="acme", user=user) for user in ("ann", "team"))
        for number in range(120):
            text = draw.choice(["", "w1: "]) + " ".join(draw.choices(WORDS[:30], k=4))
            draw.choice([own, team]).remember(text, source=draw.choice([None, f"s{number // 9}"]))
        for _ in range(40):
            memory = draw.choice([own, own.including(team.scope)])
            query = " ".join(draw.choices(WORDS[:40], k=draw.randint(1, 4)))
            hits = memory.recall(query, 30, half_life=draw.choice([None, timedelta(1)]))
            scores = [hit.score for hit in hits]
            assert scores == sorted(scores, reverse=True)
            for hit in hits:
                assert 0 <= hit.score <= 1
                assert min(hit.reasons.values()) >= 0
                assert sum(hit.reasons.values()) == pytest.approx(hit.score)
                seen.update(hit.reasons)
    assert seen >= {"words", "vector", "neighbours", "source", "label", "recency"}


@pytest.mark.parametrize("query", ["zebra", "", "  ", "?!", "the"])
def test_a_query_that_nothing_fits_returns_nothing(ann, query):
    ann.remember_many(["I like the tea", "I live in Oslo"], source="chat:1")
    assert ann.recall("tea")
    assert ann.recall(query) == []


def scores_given_cosines(*cosines):
    def embed(texts):
        given = [float(text) if text[0] == "0" else 1.0 for text in texts]
        return [[each, math.sqrt(1 - each**2)] for each in given]

    with memvow.open(":memory:", embedder=embed) as store:
        memory = store.scope(tenant="acme", user="ann")
        memory.remember_many(map(str, cosines))
        return [hit.score for hit in memory.recall("query")]


def test_a_small_scope_does_not_stretch_its_cosines():
    first, second = scores_given_cosines(0.81, 0.80)
    assert 0.95 < second < first
    (weak,), (strong,) = scores_given_cosines(0.25), scores_given_cosines(0.9)
    assert 0 < weak < 0.5 < strong


def test_a_shared_scopes_weak_best_does_not_tie_with_a_full_match(store, ann):
    team = store.scope(tenant="acme", user="team")
    ann.remember("I like green socks")
    team.remember("The office has green tea bags")
    hits = ann.including(team.scope).recall("green tea bags")
    assert texts_of(hits) == ["The office has green tea bags", "I like green socks"]


@pytest.mark.parametrize("answer", [[1.0], [1.0, math.nan], ["a", "b"], None])
def test_a_rerankers_malformed_answer_is_an_error(answer):
    with memvow.open(":memory:", reranker=lambda query, texts: answer) as store:
        memory = store.scope(tenant="acme", user="ann")
        memory.remember_many(["green tea", "black tea"])
        with pytest.raises(memvow.InvalidInput, match="reranker"):
            memory.recall("tea")

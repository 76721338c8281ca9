import zlib

import pytest

import memvow

SCOPE = memvow.Scope("acme", "ann")
SYNONYMS = {"automobile": "car"}


class Words:
    """A bag-of-words embedder that knows one synonym, and can be switched off."""

    def __init__(self, width=256, salt=""):
        self.width, self.salt, self.calls_left = width, salt, float("inf")

    def __call__(self, texts):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise ConnectionError(texts[0])
        vectors = [[0.0] * self.width for _ in texts]
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.lower().split():
                vector[
                    zlib.crc32((SYNONYMS.get(word, word) + self.salt).encode()) % self.width
                ] += 1
        return vectors


class LangChainLike:
    def embed_documents(self, texts):
        return Words()(texts)

    def embed_query(self, text):
        return Words()([text])[0]


class SentenceTransformerLike:
    def encode(self, texts):
        return Words()(texts)

    def __call__(self, features):
        raise AssertionError("forward is not for texts")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.mark.parametrize("embedder", [Words(), LangChainLike(), SentenceTransformerLike()])
def test_an_embedder_finds_by_meaning_and_nothing_when_nothing_fits(path, embedder):
    with memvow.open(path, embedder=embedder) as store:
        ann = store.scope(SCOPE)
        car, _ = ann.remember_many(["red car", "green tea"])
        (hit,) = ann.recall("automobile")
        assert (hit.record.id, list(hit.reasons)) == (car.id, ["vector"])
        assert ann.recall("submarine") == []


@pytest.mark.parametrize("changed", [Words(width=128), Words(salt="other")])
def test_a_changed_embedder_is_caught_on_opening_and_reindexing_resumes(path, changed):
    with memvow.open(path, embedder=Words()) as store:
        errands = [memvow.Draft("errand", key=str(n)) for n in range(299)]
        store.scope(SCOPE).remember_many(["red car", *errands])
    changed.calls_left = float("inf")
    with pytest.raises(memvow.EmbedderMismatch, match="replace_embedder"):
        memvow.open(path, embedder=changed)

    with memvow.open(path, embedder=changed, replace_embedder=True) as store:
        assert store.scope(SCOPE).recall("automobile") == []
        assert store.scope(SCOPE).recall("car")[0].record.text == "red car"
        changed.calls_left, progress = 1, []
        with pytest.raises(memvow.Unavailable):
            store.reindex(progress=progress.append)
    changed.calls_left = float("inf")
    with memvow.open(path, embedder=changed) as store:
        assert store.reindex() == 300 - progress[-1] < 300
        hit = store.scope(SCOPE).recall("automobile")[0]
        assert (hit.record.text, hit.record.version) == ("red car", 1)


def test_a_width_that_changes_while_open_is_refused(path):
    embedder = Words()
    with memvow.open(path, embedder=embedder) as store:
        first = store.scope(SCOPE).remember("red car")
        embedder.width = 8
        with pytest.raises(memvow.EmbedderMismatch):
            store.scope(SCOPE).remember("green tea")
        assert list(store.scope(SCOPE).records()) == [first]


def test_while_the_embedder_is_down_words_still_work_and_vectors_come_later(path, caplog):
    embedder = Words()
    with memvow.open(path, embedder=embedder) as store:
        ann = store.scope(SCOPE)
        embedder.calls_left = 0
        car = ann.remember("red car")
        assert (car.vector, store.degraded) == (None, True)
        assert ann.recall("car")[0].record == car
        assert "ConnectionError" in caplog.text
        assert "red car" not in caplog.text

        embedder.calls_left = float("inf")
        assert ann.recall("automobile")[0].record.id == car.id
        assert not store.degraded


def test_a_trimmed_record_gets_a_vector_of_what_is_left(path):
    with memvow.open(path, embedder=Words()) as store:
        ann = store.scope(SCOPE)
        note = ann.remember("red car\nI live in Oslo")
        assert ann.forget(text="I live in Oslo").counts["vectors"] == 1
        assert ann.recall("automobile")[0].record.id == note.id
        assert list(ann.get(note.id).vector) == Words()(["red car"])[0]


@pytest.mark.parametrize("output", [[], [[1.0], [1.0]], [[float("nan")]], [["x"]], [1.0]])
def test_malformed_vectors_are_an_error(path, output):
    with memvow.open(path, embedder=lambda texts: output) as store:
        with pytest.raises(memvow.InvalidInput, match="embedder"):
            store.scope(SCOPE).remember("red car")
        assert list(store.scope(SCOPE).records()) == []


def test_a_reranker_reorders_before_the_cut(store, ann):
    ann.remember_many(["tea cup", "tea pot", "some tea for the long afternoon ahead"])
    reranked = memvow.Store(store.provider, reranker=lambda query, texts: list(map(len, texts)))
    assert "afternoon" not in ann.recall("tea", k=1)[0].record.text
    (hit,) = reranked.scope(ann.scope).recall("tea", k=1)
    assert "afternoon" in hit.record.text
    assert hit.score == pytest.approx(sum(hit.reasons.values()))

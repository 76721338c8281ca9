import json

import pytest

from memvow.extraction import Extractor


@pytest.fixture
def tell():
    """Says a message, from which a scripted model extracts one fact. Returns that fact."""

    def tell(memory, message, text, predicate, source="chat:1"):
        fact = {"quote": message.split(".")[0], "text": text, "subject": "user"}
        fact.update(predicate=predicate, object=text, kind="semantic")
        extractor = Extractor(lambda prompt: json.dumps({"facts": [fact]}))
        return extractor.extract(memory, message, source=source).facts[0]

    return tell

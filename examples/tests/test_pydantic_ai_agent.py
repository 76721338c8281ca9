import runpy
from pathlib import Path

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

KIWI = "I am allergic to kiwi"


def test_what_one_conversation_saves_reaches_the_next_of_that_user(store):
    ask = runpy.run_path(Path(__file__).parents[1] / "pydantic_ai_agent.py")["ask"]
    calls = [ToolCallPart("remember", {"text": KIWI})]

    def answer(messages, info):
        return ModelResponse([calls.pop() if calls else TextPart(str(KIWI in str(messages)))])

    model = FunctionModel(answer)
    ask(model, store, "ann", KIWI)
    assert ask(model, store, "ann", "What am I allergic to?") == "True"
    assert ask(model, store, "bob", "What am I allergic to?") == "False"

import runpy
from pathlib import Path

from memvow_conformance.drivers._driver import ToolCall
from memvow_conformance.drivers.autogen import _ScriptedModel

KIWI = "I am allergic to kiwi"


async def test_what_one_conversation_saves_reaches_the_next_of_that_user(store):
    ask = runpy.run_path(Path(__file__).parents[1] / "autogen_agent.py")["ask"]
    model = _ScriptedModel()
    model.calls = [ToolCall("remember", {"text": KIWI})]
    assert await ask(model, store, "ann", KIWI) == "ok"
    for user in ("ann", "bob"):
        await ask(model, store, user, "What am I allergic to?")
        assert (KIWI in model.prompts[-1]) == (user == "ann")

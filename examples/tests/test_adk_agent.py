import runpy
from pathlib import Path

from google.genai import types

from memvow_conformance.drivers.adk import _ScriptedModel

KIWI = "I am allergic to kiwi"


async def test_what_one_conversation_saves_reaches_the_next_of_that_user(store):
    ask = runpy.run_path(Path(__file__).parents[1] / "adk_agent.py")["ask"]
    model = _ScriptedModel()
    model.replies = [types.Part.from_function_call(name="remember", args={"text": KIWI})]
    assert await ask(model, store, "ann", KIWI) == "ok"
    for user in ("ann", "bob"):
        await ask(model, store, user, "What am I allergic to?")
        assert (KIWI in model.prompts[-1]) == (user == "ann")

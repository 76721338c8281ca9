import runpy
from pathlib import Path

from memvow_conformance.drivers.llama_index import ScriptedModel

EXAMPLE = Path(__file__).parents[1] / "llama_index_agent.py"


async def test_a_fact_reaches_the_next_conversation_of_its_user_alone(tmp_path, capsys):
    fact = "Ann is allergic to kiwi"
    model = ScriptedModel()
    model.calls = [("remember", {"text": fact})]
    await runpy.run_path(str(EXAMPLE))["run"](model, tmp_path / "memory.db")
    *_, for_ann, for_bob = model.prompts
    assert fact in for_ann
    assert fact not in for_bob
    assert capsys.readouterr().out.count("agent: ok") == 3

import runpy
from pathlib import Path

from memvow_conformance.drivers.langgraph import ScriptedModel

EXAMPLE = Path(__file__).parents[1] / "langgraph_agent.py"


def test_a_fact_reaches_the_next_conversation_of_its_user_alone(tmp_path, capsys):
    fact = "Ann is allergic to kiwi"
    model = ScriptedModel()
    model.calls = [("remember", {"text": fact})]
    runpy.run_path(str(EXAMPLE))["run"](model, tmp_path / "memory.db")
    *_, for_ann, for_bob = model.prompts
    assert fact in for_ann
    assert fact not in for_bob
    assert capsys.readouterr().out.count("agent: ok") == 3

import json
import runpy
from pathlib import Path

from crewai import BaseLLM

FACT = "Is allergic to kiwi"


class Model(BaseLLM):
    def call(self, messages, *args, from_agent=None, **kwargs):
        prompt = "\n".join(message["content"] for message in messages)
        if from_agent:
            return f"Final Answer: {'No' if FACT in prompt else 'Yes'}"
        if "suggested_scope" in prompt:
            return json.dumps({"suggested_scope": "/health"})
        return json.dumps({"memories": [FACT] if "gives me a rash" in prompt else []})


def test_the_crew_remembers_for_one_user(store, tmp_path, monkeypatch):
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "crewai"))
    ask = runpy.run_path(str(Path(__file__).parents[1] / "crewai_agent.py"))["ask"]
    model = Model(model="scripted")
    ask(store, model, "ann", "Kiwi gives me a rash")
    assert ask(store, model, "ann", "Can I eat kiwi?") == "No"
    assert ask(store, model, "bob", "Can I eat kiwi?") == "Yes"

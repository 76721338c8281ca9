"""Shows a Pydantic AI agent what another framework stored, then forgets it."""

import os

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import memvow
from memvow_adapters.pydantic_ai import MemvowMemory


def scripted_model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    """Stands in for a real model, and answers only from what it was sent."""
    return ModelResponse([TextPart("Avoid kiwi." if "kiwi" in str(messages) else "No idea.")])


# The token comes from MEMVOW_TOKEN.
with memvow.open(os.environ["MEMVOW_STORE"]) as store:
    ann = store.scope(tenant="acme", user="ann")
    agent = Agent(
        FunctionModel(scripted_model), capabilities=[MemvowMemory(store, scope=ann.scope)]
    )
    print("Pydantic AI answers:", agent.run_sync("What am I allergic to?").output)
    ann.forget(ann.recall("allergic")[0].record.id)
    print("After forgetting:", agent.run_sync("What am I allergic to?").output)

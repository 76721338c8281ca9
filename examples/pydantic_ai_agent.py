"""A Pydantic AI agent that remembers between conversations.

pip install ".[pydantic-ai]" "pydantic-ai-slim[openai]"
python examples/pydantic_ai_agent.py openai:MODEL "I am allergic to kiwi"
python examples/pydantic_ai_agent.py openai:MODEL "What am I allergic to?"
"""

import argparse

from pydantic_ai import Agent
from pydantic_ai.models import Model

import memvow
from memvow_adapters.pydantic_ai import MemvowMemory


def ask(model: Model | str, store: memvow.Store, user: str, message: str) -> str:
    agent = Agent(
        model,
        deps_type=str,
        instructions="Remember lasting facts about the user, and forget them when asked to.",
        capabilities=[MemvowMemory[str](store, scope=lambda ctx: memvow.Scope("demo", ctx.deps))],
    )
    return agent.run_sync(message, deps=user).output


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Talk to an agent that remembers.")
    parser.add_argument("model", help="as PROVIDER:NAME")
    parser.add_argument("message")
    parser.add_argument("--user", default="ann")
    parser.add_argument("--store", default="memory.db")
    args = parser.parse_args()
    with memvow.open(args.store) as store:
        print(ask(args.model, store, args.user, args.message))

"""A Microsoft Agent Framework agent that remembers between conversations.

pip install ".[agent-framework]" agent-framework-openai
python examples/agent_framework_agent.py OPENAI_MODEL "I am allergic to kiwi"
python examples/agent_framework_agent.py OPENAI_MODEL "What am I allergic to?"
"""

import argparse
import asyncio

from agent_framework import Agent, SupportsChatGetResponse

import memvow
from memvow_adapters.agent_framework import MemvowContextProvider


async def ask(model: SupportsChatGetResponse, store: memvow.Store, user: str, message: str) -> str:
    agent = Agent(
        model,
        instructions="Remember lasting facts about the user, and forget them when asked to.",
        context_providers=[MemvowContextProvider(store, scope=memvow.Scope("demo", user))],
    )
    return (await agent.run(message)).text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Talk to an agent that remembers.")
    parser.add_argument("model", help="an OpenAI model's name")
    parser.add_argument("message")
    parser.add_argument("--user", default="ann")
    parser.add_argument("--store", default="memory.db")
    args = parser.parse_args()

    from agent_framework.openai import OpenAIChatCompletionClient

    with memvow.open(args.store) as store:
        model = OpenAIChatCompletionClient(model=args.model)
        print(asyncio.run(ask(model, store, args.user, args.message)))

"""A Google ADK agent that remembers between conversations.

pip install ".[adk]"
python examples/adk_agent.py GEMINI_MODEL "I am allergic to kiwi"
python examples/adk_agent.py GEMINI_MODEL "What am I allergic to?"
"""

import argparse
import asyncio

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types

import memvow
from memvow_adapters.adk import MemvowMemoryService


async def ask(model: BaseLlm | str, store: memvow.Store, user: str, message: str) -> str:
    service = MemvowMemoryService(store)
    agent = LlmAgent(
        name="assistant",
        model=model,
        instruction="Remember lasting facts about the user, and forget them when asked to.",
        tools=service.tools(),
    )
    runner = Runner(
        app_name="demo",
        agent=agent,
        memory_service=service,
        session_service=InMemorySessionService(),
        auto_create_session=True,
    )
    content = types.Content(role="user", parts=[types.Part(text=message)])
    answer = ""
    async for event in runner.run_async(user_id=user, session_id="chat", new_message=content):
        if event.is_final_response() and event.content:
            answer = "".join(part.text or "" for part in event.content.parts or ())
    return answer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Talk to an agent that remembers.")
    parser.add_argument("model", help="a name that ADK knows")
    parser.add_argument("message")
    parser.add_argument("--user", default="ann")
    parser.add_argument("--store", default="memory.db")
    args = parser.parse_args()
    with memvow.open(args.store) as store:
        print(asyncio.run(ask(args.model, store, args.user, args.message)))

import runpy
from pathlib import Path

import httpx2
from anthropic import Anthropic

KIWI = "I am allergic to kiwi"


def test_what_one_conversation_saves_reaches_the_next_of_that_user(store):
    ask = runpy.run_path(Path(__file__).parents[1] / "anthropic_agent.py")["ask"]
    create = {"command": "create", "path": "/memories/food.md", "file_text": KIWI}
    calls = [{"type": "tool_use", "id": "1", "name": "memory", "input": create}]

    def answer(request):
        stop = "tool_use" if calls else "end_turn"
        block = (
            calls.pop() if calls else {"type": "text", "text": str(KIWI in request.read().decode())}
        )
        reply = {"id": "m", "type": "message", "role": "assistant", "model": "scripted"}
        usage = {"input_tokens": 0, "output_tokens": 0}
        return httpx2.Response(
            200, json={**reply, "content": [block], "stop_reason": stop, "usage": usage}
        )

    client = Anthropic(
        api_key="unused",
        base_url="http://127.0.0.1",
        http_client=httpx2.Client(transport=httpx2.MockTransport(answer)),
    )
    ask(client, "scripted", store, "ann", KIWI)
    assert ask(client, "scripted", store, "ann", "What am I allergic to?") == "True"
    assert ask(client, "scripted", store, "bob", "What am I allergic to?") == "False"

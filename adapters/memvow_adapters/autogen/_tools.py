"""The model's memory tools, as components: a `FunctionTool` closure cannot be loaded again."""

from __future__ import annotations

import asyncio
from typing import Any, Self

from autogen_core import CancellationToken, Component
from autogen_core.tools import BaseTool
from pydantic import BaseModel

from memvow_adapters._support import MemoryTools

from ._config import ToolConfig
from ._memory import MemvowMemory
from ._transcript import screen_turn, turn_context


class _Remember(BaseModel):
    text: str
    label: str = ""


class _Recall(BaseModel):
    query: str


class _Forget(BaseModel):
    id: str


_ARGUMENTS: dict[str, type[BaseModel]] = {
    "remember": _Remember,
    "recall": _Recall,
    "forget": _Forget,
}


class MemvowTool(BaseTool[BaseModel, Any], Component[ToolConfig]):
    """One of the tools that `MemvowMemory.tools` returns."""

    component_config_schema = ToolConfig
    component_provider_override = "memvow_adapters.autogen.MemvowTool"

    def __init__(self, memory: MemvowMemory, name: str) -> None:
        super().__init__(_ARGUMENTS[name], str, name, MemoryTools.description(name))
        self._owner = memory

    async def run(self, args: BaseModel, cancellation_token: CancellationToken) -> str:
        """Carry out the model's call."""
        memory = self._owner._binding.memory(turn_context())
        verb = getattr(MemoryTools(memory), self.name)
        result: str = await asyncio.to_thread(verb, **args.model_dump())
        if self.name == "forget":
            await screen_turn(memory, self._owner._source)
        return result

    def _to_config(self) -> ToolConfig:
        return ToolConfig.model_validate({"name": self.name, "memory": self._owner._to_config()})

    @classmethod
    def _from_config(cls, config: ToolConfig) -> Self:
        return cls(MemvowMemory._from_config(config.memory), config.name)

"""One thin wrapper for each store. A wrapper translates, and adds no guarantee of its own."""

STORES = {
    "langgraph": "langgraph:LangGraphSqlite",
    "adk-memory": "adk:AdkInMemory",
    "adk-sqlite": "adk:AdkSqlite",
    "autogen": "autogen:AutoGenList",
    "crewai": "crewai:CrewAILanceDB",
    "pydantic-ai": "pydantic_ai:HarnessSqlite",
    "mem0": "mem0:Mem0",
    "memvow": "memvow:Memvow",
}
"""The columns, in order. Each is imported only when it is run."""

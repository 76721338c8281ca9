import os

import pytest

import memvow

os.environ.update(
    ANONYMIZED_TELEMETRY="false",
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TRACING_ENABLED="false",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    LANGSMITH_TRACING="false",
    MEM0_TELEMETRY="false",
)
# A developer's own store must not leak into the tests.
for name in ("MEMVOW_KEY", "MEMVOW_STORE", "MEMVOW_TOKEN"):
    os.environ.pop(name, None)


@pytest.fixture
def store(tmp_path):
    with memvow.open(tmp_path / "memory.db") as store:
        yield store


@pytest.fixture
def ann(store):
    return store.scope(tenant="acme", user="ann@example.com")


@pytest.fixture
def bob(store):
    return store.scope(tenant="acme", user="bob@example.com")

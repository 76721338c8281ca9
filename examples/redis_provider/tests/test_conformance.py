import pytest

import memvow_conformance
from memvow_conformance.testing import ProviderConformance

FRAMEWORKS = ["langgraph", "adk", "autogen", "crewai", "pydantic-ai"]


class TestRedisProvider(ProviderConformance):
    frameworks = ()

    @pytest.fixture
    def provider_factory(self, redis_url):
        return redis_url


def test_five_frameworks_keep_the_adapter_rules_over_it(redis_url):
    report = memvow_conformance.run(redis_url, rules=["HOST"], frameworks=FRAMEWORKS)
    results = [each for each in report.results if each.target in FRAMEWORKS]
    assert {each.target for each in results} == set(FRAMEWORKS)
    assert [str(each) for each in results if each.outcome != "pass"] == []

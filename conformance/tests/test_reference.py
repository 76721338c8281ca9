from importlib.metadata import entry_points

from memvow_conformance import run


def test_the_reference_provider_conforms_through_every_framework_and_all_pairs_share():
    report = run(timeout=60)
    assert "\n".join(str(result) for result in report.results if result.outcome != "pass") == ""
    assert report.conformant
    assert not report.warnings
    names = entry_points(group="memvow.drivers").names
    assert names >= {"langgraph", "adk", "autogen", "crewai", "pydantic-ai"}
    assert report.sharing == {writer: dict.fromkeys(names, True) for writer in names}
    assert {"contract", "memvow", "langgraph", "crewai"} <= report.versions.keys()

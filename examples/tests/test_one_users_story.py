import runpy
from pathlib import Path


def test_the_story_ends_with_nothing_coming_back(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "one_users_story.py"))["main"]()
    before, after = capsys.readouterr().out.split("Forgotten")
    assert "'User is allergic to kiwi', held, from 'Kiwi gives me a rash.'" in before
    assert "Approved: 'User lives in Oslo', verified" in before
    assert "Today: ['User lives in Bergen']" in before
    assert "As of last month: ['User lives in Oslo']" in before
    assert "found for kiwi: []\nReplayed, and new facts: []" in after
    assert "Remembered: ['Can you suggest a dessert?', 'User lives in Bergen']" in after
    assert not {"Oslo", "rash", "allergic"} & set(after.replace(".", " ").split())

"""Runs the adapter rules on the stores that people use today. See docs/scorecard.md."""

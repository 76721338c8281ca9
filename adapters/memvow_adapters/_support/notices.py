"""What a model is told about a write that was not stored as it asked."""

from __future__ import annotations

from memvow import Outcome

REFUSED = "Not saved: the user asked for this to be forgotten. Do not write it again."


def notice(outcome: Outcome) -> str | None:
    if outcome.refusal and outcome.refusal.cause == "echo":
        return "Not saved: this only repeats memories that are already stored."
    if not outcome.stored:
        return REFUSED if outcome.refusal else None
    notices = []
    if outcome.refusal:
        notices.append("Saved, but a part that the user asked to forget was left out.")
    if outcome.record and outcome.record.status == "held":
        notices.append("It waits for a person's approval, and takes effect only then.")
    return " ".join(notices) or None

"""Long runs under faults. The tests run each of them small. See docs/operation.md."""

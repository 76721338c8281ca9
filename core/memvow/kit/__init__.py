"""The contract's rules as pure functions, for provider authors.

A provider locks a scope, asks a planner what to change, and stores the answer. The reference
provider is built in just this way.
"""

from .._search.index import rank
from ._guard import Guard
from ._removals import RemovalPlan, plan_delete, plan_erase, plan_forget, plan_import
from ._replays import freeze_result, thaw_result
from ._state import ScopeState, check_limit, check_scope, scope_key
from ._writes import WritePlan, address, plan_write

__all__ = [
    "Guard",
    "RemovalPlan",
    "ScopeState",
    "WritePlan",
    "address",
    "check_limit",
    "check_scope",
    "freeze_result",
    "plan_delete",
    "plan_erase",
    "plan_forget",
    "plan_import",
    "plan_write",
    "rank",
    "scope_key",
    "thaw_result",
]

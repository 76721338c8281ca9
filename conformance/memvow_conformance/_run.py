"""A whole run: the provider rules, then the adapter rules through each framework."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from memvow_contracts import CONTRACT_VERSION, InvalidInput

from ._checks import PROVIDER_RULES
from ._frameworks import Framework, Frameworks, check_names, choose, unloaded
from ._hosts import Sharing, check_host
from ._report import PROVIDER, Report, Result
from ._scenarios import HOST_RULES
from ._session import DEFAULT_TIMEOUT, Session, result_of
from ._target import Factory, resolve


def run(
    target: str | Factory | None = None,
    *,
    rules: Sequence[str] | None = None,
    frameworks: Frameworks = None,
    token: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    seed: int = 0,
    on_result: Callable[[Result], None] | None = None,
) -> Report:
    """Grade a provider: a factory, "MODULE:FACTORY", a URL, or by default the reference provider.

    `rules` holds ids or families, such as "SCOPE-1" or "FORGET". `frameworks` holds registered
    names, or maps names to driver classes; the default is all that are installed. `timeout` is
    the seconds that one call may take. Raises `BadTarget` if the provider cannot be opened.
    """
    selected = _select(rules)
    check_names(frameworks)
    if not timeout > 0:
        raise InvalidInput("the timeout must be a positive number of seconds")
    resolved = resolve(target, token)
    with tempfile.TemporaryDirectory(prefix="memvow-", ignore_cleanup_errors=True) as root:
        session = Session(resolved, Path(root), timeout, seed)
        capabilities, provider_class = session.introduce()
        hosts: list[Framework] = []
        sharing: Sharing = {}

        def grade() -> Iterator[Result]:
            for rule in PROVIDER_RULES.values():
                if rule.id in selected:
                    yield session.check_provider(rule)
                else:
                    yield result_of(rule, PROVIDER, "not run", reason="not selected")
            wanted = selected & HOST_RULES.keys() and not session.stopped
            hosts.extend(choose(frameworks) if wanted else unloaded(frameworks))
            for host in hosts:
                for scenario in HOST_RULES.values():
                    if scenario.id in selected:
                        yield check_host(session, scenario, host, hosts, sharing)
                    else:
                        yield result_of(
                            scenario,
                            host.name,
                            "not run",
                            reason="not selected",
                            required=host.required,
                        )

        results = []
        for result in grade():
            results.append(result)
            if on_result:
                on_result(result)
    return Report(
        target=resolved.name,
        results=tuple(results),
        capabilities=capabilities,
        versions=_versions(provider_class, hosts),
        seed=seed,
        sharing=sharing,
        warnings=tuple(session.warnings),
        timed_out=session.hangs > 0,
    )


def _select(patterns: Sequence[str] | None) -> set[str]:
    ids = [*PROVIDER_RULES, *HOST_RULES]
    if patterns is None:
        return set(ids)
    selected = set()
    for pattern in patterns:
        matches = {id for id in ids if pattern.upper() in (id, id.partition("-")[0])}
        if not matches:
            raise InvalidInput(f"no rule {pattern!r}; give an id such as SCOPE-1, or SCOPE for all")
        selected |= matches
    return selected


def _versions(provider_class: type, hosts: list[Framework]) -> dict[str, str]:
    package = provider_class.__module__.partition(".")[0]
    versions = {"contract": CONTRACT_VERSION, "python": platform.python_version()}
    for name in ("memvow", package, *(host.driver.distribution for host in hosts if host.driver)):
        with suppress(metadata.PackageNotFoundError):
            distribution = metadata.distribution(name)
            versions[distribution.name] = distribution.version
    return versions

"""`spamnb status`."""

import time
from typing import Any

import click

from spamnb.cli.options import method_option, model_option, open_existing_model, open_model
from spamnb.cli.output import json_option, print_json, say
from spamnb.errors import ModelError


@click.command()
@click.option("--check", is_flag=True, help="Verify the counts against the record of messages.")
@model_option
@method_option
@json_option
def status(check: bool, model: str | None, method: str, as_json: bool) -> None:
    """Show which model is in use, and what it has learned."""
    from spamnb.store.check import find_faults
    from spamnb.store.location import locate

    location = locate(model)
    may_be_missing = location.is_default and not check
    mail = (open_model if may_be_missing else open_existing_model)(model, method)
    if check and (faults := find_faults(mail.store)):
        raise ModelError(
            f"{mail.store.database.name} is damaged: {'; '.join(faults[:3])}; rebuild it with"
            " 'spamnb model backup FILE' and 'spamnb model restore --force FILE'"
        )
    facts: dict[str, Any] = mail.status() | {"why": location.why}
    facts |= {"starter": not facts["exists"], "checked": check}
    if facts["last_trained"] is not None:
        local_time = time.localtime(facts["last_trained"])
        facts["last_trained"] = time.strftime("%Y-%m-%dT%H:%M:%S%z", local_time)
    if as_json:
        print_json(facts)
    else:
        for name, text in _described(facts).items():
            say(f"{name + ':':<14}{text}")


def _described(facts: dict[str, Any]) -> dict[str, str]:
    lines = {
        "Model": facts["model"],
        "Why this one": facts["why"],
        "Writable": "yes" if facts["writable"] else "no, so it cannot learn",
    }
    if facts["starter"]:
        return lines | {"Learned": "nothing yet; classify and explain use the starter model"}
    lines |= {
        "Learned": "{spam_messages:,} spam, {ham_messages:,} ham, {tokens:,} tokens".format(
            **facts
        ),
        "Last trained": (facts["last_trained"] or "never").replace("T", " "),
        "Ready": "yes" if facts["ready"] else f"no, {facts['reason']}",
        "Cut-offs": "ham below {ham_cutoff:+.2f}, spam above {spam_cutoff:+.2f}".format(**facts)
        + (" (set with tune)" if facts["cutoffs_stored"] else " (default)"),
        "Stemming": facts["stem"] or "none",
    }
    return lines | ({"Check": "ok, the counts match the record"} if facts["checked"] else {})

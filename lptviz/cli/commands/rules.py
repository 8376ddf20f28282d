"""`lptviz rules`: the rules, their conditions and the targets that impose them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import groupby

from lpt.analysis.reference import RuleEntry, rule_entries
from lpt.formats.spelling import unknown
from lpt.targets import TARGETS, find_target
from lptviz.cli.models import own_rules
from lptviz.cli.rules_page import operations, rules_page
from lptviz.cli.terminal import DONE, say


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="show this rule in full")
    parser.add_argument(
        "--markdown", action="store_true", help="write the whole reference as Markdown"
    )


def run(arguments: Namespace) -> int:
    entries = rule_entries(own_rules(arguments))
    target = find_target(arguments.target).name if arguments.target else None
    if arguments.markdown:
        print(rules_page(entries), end="")
    elif arguments.rule:
        if arguments.rule not in entries:
            raise unknown("rule", arguments.rule, entries)
        _print_rule(entries[arguments.rule], target)
    else:
        _print_list([each for each in entries.values() if target in (None, *each.targets)])
    return DONE


def _print_list(entries: list[RuleEntry]) -> None:
    width = max(len(entry.rule.name) for entry in entries) + 2
    for stage, members in groupby(entries, lambda entry: entry.rule.stage):
        say(stage, "bold")
        for entry in members:
            only = "" if len(entry.targets) == len(TARGETS) else f"  [{', '.join(entry.targets)}]"
            lead = f"  {entry.rule.name:<{width}}"
            say(entry.rule.identity + only, lead=lead, lead_style="cyan")
            if codes := dict.fromkeys(each.condition.code for each in entry.requires):
                say(f"rejects: {', '.join(codes)}", "dim", " " * len(lead))
    say()
    say("lptviz rules RULE explains each condition, and says which targets impose it.", "dim")


def _print_rule(entry: RuleEntry, target: str | None) -> None:
    rule = entry.rule
    say(f"{rule.name} · at {operations(rule.at)} · stage {rule.stage}", "bold")
    say(rule.identity, "cyan")
    for paragraph in filter(None, rule.explanation.split("\n\n")):
        say(paragraph)
    say(", ".join(entry.targets), lead="Targets: ", lead_style="dim")
    for heading, conditions in (("Matches where", entry.pattern), ("Requires", entry.requires)):
        shown = [each for each in conditions if target in (None, *each.targets)]
        if shown:
            say()
            say(heading, "bold")
        for condition, targets in shown:
            who = "all targets" if targets == entry.targets else ", ".join(targets)
            say(f"{condition.requirement} ({who})", lead="  • ")
            if conditions is entry.requires:
                say(f"else {condition.code} [{condition.kind}]: {condition.failure}", "dim", "    ")

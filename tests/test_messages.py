"""Every flag that a message names exists on each command that can give that message."""

import argparse
import ast
import re
from functools import cache
from importlib import import_module

import pytest

from parsicnv.cli import COMMANDS
from reference.source import imported_names, modules

# A flag, but not one of another program or command that the message spells out between backticks.
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*[a-z]")
QUOTED_COMMAND = re.compile(r"`parsicnv ([a-z]+)([^`]*)`")


def flags_of(command):
    parser = argparse.ArgumentParser()
    parser.set_defaults(arguments=[command, "--a-flag-of-any-method"])
    import_module(f"parsicnv.cli.{command}").configure(parser)
    return {flag for action in parser._actions for flag in action.option_strings}


@cache
def definitions(module):
    found = {}
    for node in modules()[module].body:
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]
        found |= {getattr(target, "id", None) or getattr(target, "name", None): node for target in targets}
    return found


def resolve(module, name):
    """The module and node that define a name which this module uses."""
    if name in definitions(module):
        return module, definitions(module)[name]
    source, _, name = imported_names(module).get(name, "").rpartition(".")
    return resolve(source, name) if source in modules() else None


def reachable_code(command):
    """What a command's `run` may reach. A method counts once its class and its name are used."""
    waiting, reached = [resolve(f"parsicnv.cli.{command}", "run")], {}
    methods, attributes = [], set()
    while waiting:
        module, node = waiting.pop()
        if isinstance(node, ast.ClassDef) and node not in reached:
            methods += [(module, part) for part in node.body if isinstance(part, ast.FunctionDef)]
            waiting += [(module, base) for base in node.bases]
        elif node not in reached:
            for part in used_nodes(node):
                if isinstance(part, ast.Name):
                    waiting += filter(None, [resolve(module, part.id)])
                elif isinstance(part, ast.Attribute):
                    attributes.add(part.attr)
                    if (owner := imported_names(module).get(getattr(part.value, "id", None))) in modules():
                        waiting += filter(None, [resolve(owner, part.attr)])
        reached[node] = module
        if not waiting:
            used = (pair for pair in methods if pair[1].name in attributes or pair[1].name.startswith("__"))
            waiting = [pair for pair in used if pair[1] not in reached]
    return {node: module for node, module in reached.items() if not isinstance(node, ast.ClassDef)}


def used_nodes(node):
    """Without annotations and docstrings, which run no code and make no message."""
    yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            if isinstance(child, ast.AST) and field not in ("annotation", "returns") and not is_docstring:
                yield from used_nodes(child)


def named_flags(command):
    """(the command that must have it, the flag, the module of the message)."""
    for node, module in reachable_code(command).items():
        texts = (part.value for part in used_nodes(node) if isinstance(part, ast.Constant))
        for text in (text for text in texts if isinstance(text, str)):
            for other, words in [*QUOTED_COMMAND.findall(text), (command, QUOTED_COMMAND.sub("", text))]:
                yield from ((other, flag, module) for flag in FLAG.findall(words))


def test_the_search_finds_messages_far_from_the_command():
    assert ("call", "--fresh", "parsicnv.pipeline.resume") in set(named_flags("call"))
    assert ("export", "--fresh") not in {named[:2] for named in named_flags("export")}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_every_flag_that_its_messages_name(command):
    named = set(named_flags(command))
    flags = {other: flags_of(other) | {"--help"} for other, _, _ in named}
    assert not sorted((flag, module) for other, flag, module in named if flag not in flags[other])

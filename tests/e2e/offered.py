"""What the program says that it offers."""

import functools
import json
import re
import subprocess

from harness import PROGRAM, environment


def _run(*arguments):
    return subprocess.run([PROGRAM, *arguments], env=environment(), capture_output=True, text=True, check=False)


@functools.cache
def manual():
    return json.loads(_run("help", "--json").stdout)


def commands():
    """The rows of `help --json`, by name."""
    return {command["name"]: command for command in manual()["commands"]}


@functools.cache
def input_formats():
    return re.search("the formats are (.+)", _run("ingest", "--format", "?").stderr)[1].split(", ")

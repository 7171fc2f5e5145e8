"""The reference pages say what the code says."""

import runpy

import pytest
import typer
from support import ROOT

from crucible.cli.app import app

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_the_page_is_up_to_date(name):
    written = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == GENERATOR["page"](name), "run `make docs`"


def test_every_command_option_and_argument_has_help():
    for name, command in GENERATOR["leaves"](typer.main.get_command(app)):
        assert command.help, name
        assert [each.name for each in command.params if not each.help] == [], name

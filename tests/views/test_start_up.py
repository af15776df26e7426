"""Only the commands that show a view pay for importing it."""

from tests.helpers.command_line import netgen, write_spec


def test_other_commands_import_no_view(tmp_path):
    result = netgen("hash", write_spec(tmp_path), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"codegen.commands.diff" in result.stderr
    assert b"codegen.views" not in result.stderr

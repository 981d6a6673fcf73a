import pytest

from mrcrawl import Settings
from mrcrawl.settings.groups import default_of, groups, kind_of


def test_each_setting_is_in_one_group():
    names = [name for fields in groups().values() for name in fields]
    assert sorted(names) == sorted(Settings.model_fields)


def test_a_default_is_shown_as_it_can_be_typed():
    fields = {n: f for n, f in Settings.model_fields.items() if kind_of(f) and f.default}
    shown = {name: default_of(field) for name, field in fields.items()}
    assert Settings(**shown).model_dump() == Settings().model_dump()
    assert (shown["revisit_interval"], shown["max_bytes"], shown["delay"]) == ("1d", "100MiB", "1s")


def test_help_opens_with_the_everyday_flags(command, capsys):
    with pytest.raises(SystemExit):
        command("crawl", "--help")
    everyday = capsys.readouterr().out.partition("everyday:")[2]
    assert everyday.split()[:2] == ["--depth", "N"]

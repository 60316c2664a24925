import re
from dataclasses import fields

import pytest

from edgewise import Settings
from edgewise.cli import main
from edgewise.settings.uses import OWN_SETTINGS
from edgewise.tasks.estimator import ESTIMATORS

# A command, some flags that it takes, and some that it refuses.
COMMANDS = [
    ("fit node", "hidden fanout consistency target", "readout horizon clusters window noise"),
    ("fit edge", "label-inputs target-kind", "consistency readout"),
    ("fit link", "fanout folds", "label-inputs target-kind target"),
    ("fit graph", "readout graph-features ray", "fanout label-inputs"),
    ("fit cluster", "clusters p heads", "split folds patience"),
    ("embed", "dimensions split virtual-node", "clusters refit"),
    ("fit forecast", "horizon lookback dropout refit", "heads noise folds"),
    ("simulate", "noise lookback radius", "horizon dropout refit"),
    ("generate", "heads split", "virtual-node runs"),
    ("solve", "virtual-node patience", "split baselines"),
    ("study perturb", "fanout readout ray", "horizon clusters"),
]


@pytest.mark.parametrize(("command", "taken", "refused"), COMMANDS)
def test_help_lists_only_the_settings_that_apply(capsys, command, taken, refused):
    assert main([*command.split(), "--help"]) == 0
    listed = set(re.findall(r"^\S[ *]{1,5}--([a-z-]+)", capsys.readouterr().out, re.MULTILINE))
    assert listed >= {"model", "seed", *taken.split()}
    assert not listed & set(refused.split())


def test_an_unlisted_setting_is_refused_by_name(capsys):
    assert main(["fit", "node", "digits", "--horizon", "3"]) == 2
    assert "The node task has no use for `horizon`" in capsys.readouterr().err


def test_the_table_of_uses_names_real_settings_and_tasks():
    assert OWN_SETTINGS.keys() <= {field.name for field in fields(Settings)}
    assert {task for tasks in OWN_SETTINGS.values() for task in tasks} == ESTIMATORS.keys()

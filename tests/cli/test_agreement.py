"""Every command names the same thing by the same flag, and refuses the same mistake in the same words."""

from collections import defaultdict
from dataclasses import fields
from pathlib import Path

import pytest

from edgewise.cli import app, main
from edgewise.settings import ReadOptions, Settings

NODE_MODEL = str(Path(__file__).parents[1] / "released" / "1" / "node.ew")
TRAINING = "--report=.html --save-config=.toml --save=.ew"
FIT = f"{TRAINING} -o=.ew --predictions=.csv"

# Each command, and the flags that name its output files. in.csv is unreadable, so no work gets far.
COMMANDS = {
    "inspect in.csv": "--picture=.png",
    "convert in.csv": "",
    "fit node in.csv": FIT,  # the same function serves edge, link, graph and cluster
    "fit forecast in.csv --series in.csv": f"{FIT} --picture=.png",
    "predict in.ew in.csv": "-o=.csv",
    "evaluate in.ew in.csv": "-o=.csv",
    "explain in.ew in.csv": "-o=.csv --picture=.png",
    "embed in.csv": f"{TRAINING} -o=.csv --picture=.png",
    "simulate in.csv": f"{TRAINING} -o=.ew --rollout=.csv --animation=.gif",
    "generate in.csv": f"{TRAINING} --picture=.png",
    "solve max-cut in.csv": f"{TRAINING} -o=.csv --picture=.png",
    "study depth in.csv": "",
}
NEED_OUTPUT = {"convert": "out", "study": "out"} | dict.fromkeys(
    ["predict", "embed", "generate", "solve"], "out.csv"
)
SHARED = "--json --config --save-config --report --checkpoints --save --from"


@pytest.fixture(autouse=True)
def among_the_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "in.csv", "in.ew", "in.toml":
        Path(name).touch()


def refusal(capsys, command, *flags):
    output = NEED_OUTPUT.get(command.split()[0])
    assert main([*command.split(), *flags, *(["-o", output] if output and "-o" not in flags else [])]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "in.ew", "in.toml"]
    return error


def test_a_shared_flag_has_one_line_of_help_and_keywords_are_flags():
    helps = defaultdict(set)
    for command, outputs in COMMANDS.items():
        _, (*_, own), _ = app.parse_commands(command)
        arguments = own.assemble_argument_collection(parse_docstring=True)
        flags = {name: argument.parameter.help for argument in arguments for name in argument.names}
        keywords = fields(ReadOptions) + (fields(Settings) if TRAINING in outputs else ())
        assert {f"--{field.name.replace('_', '-')}" for field in keywords} - flags.keys() <= {"--members"}
        assert ("--json" in flags, "--no-json" in flags) == (not command.startswith("predict"), False)
        assert ("-o" in flags) == ("--output" in flags) == (not command.startswith("inspect"))
        for flag in flags.keys() & SHARED.split():
            helps[flag].add(flags[flag])
    assert {flag: len(texts) for flag, texts in helps.items()} == dict.fromkeys(SHARED.split(), 1)


@pytest.mark.parametrize("command", COMMANDS)
def test_outputs_are_checked_before_the_work(capsys, command):
    for flag, suffix in (each.split("=") for each in (COMMANDS[command] or "-o=").split()):
        assert "Cannot write in.csv/out" in refusal(capsys, command, flag, f"in.csv/out{suffix}")
    if COMMANDS[command]:
        assert "would replace an input" in refusal(capsys, command, flag, "in.csv")
    if TRAINING in COMMANDS[command]:
        assert "would replace an input" in refusal(
            capsys, command, "--config=in.toml", "--save-config=in.toml"
        )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit node in.csv --layers 2.5", "--layers must be a whole number, not 2.5"),
        ("predict in.ew in.csv --top 0.5", "--top must be a whole number, not 0.5"),
        ("fit node in.csv --checkpoints in.csv", "Cannot write in.csv"),
        ("fit node in.csv --save a --predictions a/b.csv", "a file of its own"),
        (f"fit node in.csv --save {'a' * 300}", "Cannot write"),
        ("inspect in.csv --picture out.txt", "End its name in .png"),
        ("embed in.csv --from in.ew --hidden 8 --json", "trains nothing, so leave out --json, --hidden."),
        ("generate --from in.ew --hidden 8 --json", "trains nothing, so leave out --json, --hidden."),
        ("solve max-cut in.csv --from in.ew --hidden 8", "trains nothing, so leave out --hidden."),
        ("simulate --from in.ew --start in.csv --rollout a.csv --hidden 8", "leave out --hidden."),
        ("solve max-cut in.csv --from in.ew", "in.ew is not an edgewise model"),
        ("generate --from absent.ew", "There is no model file absent.ew"),
    ],
)
def test_a_mistake_is_named(capsys, command, message):
    assert message in refusal(capsys, command)


@pytest.mark.parametrize(
    "command", ["generate", "solve max-cut in.csv", "simulate --start in.csv --rollout a.csv"]
)
def test_a_model_of_another_task_is_refused(capsys, command):
    assert "is a model of the node task" in refusal(capsys, command, "--from", NODE_MODEL)


def test_a_bad_start_is_noticed_before_the_fit(capsys):
    command = "simulate --particles 2 --epochs 1 --start in.csv --rollout a.csv -o a.ew"
    assert "in.csv" in refusal(capsys, command)

"""Help, completion and colour in a terminal, and results in a notebook."""

import html
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

import pgsgate
from pgsgate import cli
from pgsgate.cli import power
from pgsgate.cli.results import render_checks, render_evaluation
from pgsgate.cli.terminal import remark, say, table
from pgsgate.core.record import InMemory, Record
from pgsgate.report.card import render_card
from pgsgate.workflows.power import Attempt, DefectPower, Power
from pgsgate.workflows.validate import Validation
from tests.gate import made_up
from tests.report.support import HOSTILE, dossier, with_text
from tests.support import program


def commands_under(group, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        found = group.get_command(context, name)
        if isinstance(found, click.Group):
            yield from commands_under(found, (*words, name))
        else:
            yield (*words, name), found


COMMANDS = dict(commands_under(cli.main))


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_has_an_example_that_the_command_accepts(run, words):
    example = run(*words, "--help").stdout.partition("Example:")[2].replace("\\\n", " ")
    start = f"pgsgate {' '.join(words)}"
    calls = [
        line.partition(start)[2].rstrip(')"') for line in example.splitlines() if start in line
    ]
    assert calls
    for call in calls:
        arguments = shlex.split(call + '"' * (call.count('"') % 2), comments=True)
        COMMANDS[words].make_context(words[-1], arguments)


def test_the_main_help_lists_every_command_once(run):
    listed = [line[2:].partition(" ")[0] for line in run("--help").stdout.splitlines()]
    assert sorted(name for name in listed if name in cli.COMMANDS) == sorted(cli.COMMANDS)


def test_help_loads_no_heavy_library():
    script = "import sys; from pgsgate.cli import main; main(['-h'], standalone_mode=False)\n"
    script += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert "pgsgate.cli.validate" in loaded.split()
    assert not {"numpy", "pydantic", "rich", "jinja2"} & set(loaded.split())


def test_bash_completes_commands_and_options(run):
    script = run("completion", "bash").stdout + (
        "COMP_WORDS=(pgsgate val); COMP_CWORD=1; _pgsgate_completion $0\n"
        "COMP_WORDS=(pgsgate validate --rep); COMP_CWORD=2; _pgsgate_completion $0\n"
        "echo ${COMPREPLY[@]}"
    )
    command = [program("bash"), "-c", script, Path(sys.executable).with_name("pgsgate")]
    assert subprocess.check_output(command, text=True).split() == ["validate", "--report"]


def test_weights_complete_as_files(run):
    asked = {
        "_PGSGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": "pgsgate check w",
        "COMP_CWORD": "2",
    }
    assert run(env=asked, prog_name="pgsgate").stdout == "file,w\n"


@pytest.mark.parametrize(("no_color", "green"), [("", True), ("1", False)])
def test_no_color(monkeypatch, capsys, no_color, green):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": no_color}.items():
        monkeypatch.setenv(name, value)
    say("PASS", status="pass")
    assert capsys.readouterr().out == ("\x1b[32mPASS\x1b[0m\n" if green else "PASS\n")


def test_a_result_shows_as_a_table_with_its_text_escaped():
    shown = with_text(HOSTILE).verdict._repr_html_()
    assert "&lt;script&gt;" in shown
    assert "<script" not in shown
    assert "AUROC 0.500 (0.490 to 0.510) is below 0.55.</td>" in shown


def test_a_saved_notebook_holds_no_individuals_by_default():
    class Scores(Record):
        table: InMemory[pd.DataFrame]

    shown = Scores(table=pd.DataFrame({"sample_id": ["person-1", "person-2"]}))._repr_html_()
    assert "DataFrame, 2 rows" in shown
    assert "person" not in shown


def test_a_report_shows_as_its_page(project):
    found = pgsgate.write_report("untested/1")
    assert html.unescape(found._repr_html_().split('srcdoc="')[1].split('"')[0]) == found.text


def test_results_become_data_frames():
    evidence = made_up.evidence()
    verdict = dossier(evidence).verdict
    assert verdict.to_frame("checks")["check"].tolist() == [c.check for c in verdict.checks]
    assert evidence.evaluation.to_frame("strata").loc[("ancestry", "EUR"), "auroc.value"] == 0.65
    assert evidence.to_frame("coverage").loc["all", "rows"] == 1000
    assert evidence.evaluation.overall.to_frame()["cases"].tolist() == [3000]
    with pytest.raises(KeyError, match="Choose from: checks"):
        verdict.to_frame("status")


@pytest.mark.parametrize("width", [50, 80, 120, 200])
def test_a_table_fits_and_splits_no_figure_or_word(monkeypatch, capsys, width):
    monkeypatch.setenv("COLUMNS", str(width))
    figures = [f"0.{n}45 (0.{n}35 to 0.{n}56)" for n in range(4)]
    whole = ["simulated-biobank", "2027-01-02T10:52:49Z", *figures]
    sentence = "One well-founded sentence with its figure 0.97 (0.89 to 1.04) in the middle. " * 2
    table([dict(zip("ABCDEFGH", [*whole, sentence, sentence.upper()], strict=True))])
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= width
    assert all(cell in printed for cell in whole)
    assert printed.count("(0.89 to 1.04)") == 2
    assert all(printed.split().count(word) == 2 for word in ("well-founded", "middle.", "MIDDLE."))


@pytest.mark.parametrize("width", [20, 50, 80, 400])
def test_a_digest_is_whole_and_markup_is_text_at_any_width(monkeypatch, capsys, width):
    monkeypatch.setenv("COLUMNS", str(width))
    digest, reason = "0123456789abcdef" * 4, "[red]one[/red] :smile: \x1b[31m 漢字 " * 4
    table([{"Name": "n" * 40, "Digest": digest, "Reason": f"{reason} {digest}"}])
    words = capsys.readouterr().out.split()
    assert (words.count(digest), "n" * 40 in words) == (2, True)
    assert all(words.count(w) == 4 for w in ("[red]one[/red]", ":smile:", "\\x1b[31m", "漢字"))


def test_the_terminal_and_the_card_give_the_same_subgroups(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "200")
    evidence = made_up.evidence()
    render_evaluation(evidence.evaluation, None, "production")
    row = "ancestry EUR 30,000 3,000 0.650 (0.640 to 0.660) 1.70 (1.63 to 1.77) 1.00 (0.94 to 1.06)"
    for text in (capsys.readouterr().out, render_card(dossier(evidence)).replace("|", " ")):
        assert row in " ".join(text.split())


def test_a_pipe_gets_each_row_on_one_line(monkeypatch, capsys):
    monkeypatch.delenv("COLUMNS", raising=False)
    table([{"Entry": "1", "Reason": "word " * 60}])
    assert capsys.readouterr().out.splitlines()[2:] == ["1     " + " word" * 60]


def test_a_line_break_in_a_cell_makes_no_row(capsys):
    table([{"Reason": "none\nPASS"}])
    assert capsys.readouterr().out.splitlines()[2:] == ["none PASS"]


def test_at_80_columns_checks_are_short_and_under_their_group(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    groups = {"EUR": made_up.performance(), "AFR": made_up.performance(n=500)}
    verdict = dossier(made_up.evidence(groups)).verdict
    render_checks(verdict)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 3 * len(verdict.checks)
    large, small = printed.partition("biobank-a, EUR\n")[2].split("biobank-a, AFR\n")
    assert "size pass 3,000 cases" in " ".join(large.split())
    assert "size inconclusive Not blocking." in " ".join(small.split())


def test_power_starts_with_what_gets_through(capsys):
    missed = Attempt(strength=0.1, stopped_by=(), slope=0.9)
    stopped = Attempt(strength=1, stopped_by=("parts",))
    tried = {"a": (Attempt(stopped_by=("artifact",)),), "b": (missed, stopped), "c": (missed,)}
    defects = [DefectPower(name=n, description="Bad.", attempts=a) for n, a in tried.items()]
    version = {"reference": "m/1", "standing": dossier().standing}
    power._render(Power(**version, cohort="x", unspoiled=missed, defects=defects))
    assert " ".join(capsys.readouterr().out.split()).endswith(
        "Always missed c Bad. Missed at 0.1 (slope 0.900). "
        "Sometimes missed b Bad. Missed at 0.1 (slope 0.900). Stopped at 1 by parts. "
        "Always stopped a Bad. Stopped by artifact."
    )


def test_a_failed_version_is_not_sent_to_be_validated_again(project, run):
    assert run("show", "m/2").stderr.endswith(": pgsgate register WEIGHTS --name m\n")
    assert run("show", "few/1").stderr.endswith(": pgsgate validate few/1 --cohort FILE\n")


def test_validate_fits_one_screen_unless_asked_for_more(own_project, run):
    command, narrow = ("validate", "m/2", "--cohort", "large/cohort.toml"), {"COLUMNS": "80"}
    short, full = run(*command, env=narrow), run(*command, "--full", env=narrow)
    assert sum(len(line) // 80 + 1 for line in short.output.splitlines()) <= 45
    assert "The model predicts worse than the one in production." in short.stdout
    assert ("Participant flow" in short.stdout, "Participant flow" in full.stdout) == (False, True)


def test_validate_fits_one_screen_when_many_groups_fail_many_checks(run, monkeypatch):
    bad = made_up.performance(auroc=(0.5, 0.005), slope=(0.1, 0.02), top_quintile=(0.4, 0.02))
    groups = dict.fromkeys(["EUR", "AFR", "EAS", "SAS", "AMR", "MID", "CSA", "OCE"], bad)
    evidence = made_up.evidence(groups, "a-long-name-" * 6, parts=made_up.parts((-1, 0.1)))
    found = dossier(evidence, reference=f"{'m' * 64}/1")
    result = Validation(
        reference=found.reference,
        verdict=found.verdict,
        standing=found.standing,
        evidence=evidence,
        evidence_digest="",
        notes=("A note that takes two rows. " * 4,) * 6,
        page="",
    )
    monkeypatch.setattr(pgsgate, "validate", lambda *_, **__: result)

    def printed(columns):
        return run("validate", "m/1", "--cohort", "c.toml", env={"COLUMNS": columns}).output

    assert sum(len(line) // 80 + 1 for line in printed("80").splitlines()) <= 45
    assert printed("80").count("\n  ") < printed("400").count("\n  ")


def test_a_line_break_in_a_name_cannot_pose_as_a_line_of_ours(capsys):
    say("\nFAIL  m/1 on biobank\nPASS  m/1")
    remark("Error: No biobank\nNext: pgsgate promote m/1")
    printed = capsys.readouterr()
    assert printed.out == "\nFAIL  m/1 on biobank\\nPASS  m/1\n"
    assert printed.err == "Error: No biobank\n  Next: pgsgate promote m/1\n"

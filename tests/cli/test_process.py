"""What a shell sees: imports, signals, pipes, full disks and terminals."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import pytest

from multilat.cli import progress
from multilat.models import file
from multilat.progress import report

MULTILAT = [sys.executable, "-B", "-m", "multilat"]  # a size limit would cut cached bytecode short
COMMANDS = ["demo", "fit", "predict", "evaluate", "cv", "adjust", "describe", "split", "info"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def packages_imported_by(*commands):
    script = f"""
import sys
from multilat.cli.app import app
for command in {[list(map(str, command)) for command in commands]}:
    assert not app(command, standalone_mode=False)
print(*sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    imported = packages_imported_by(["--help"], ["--version"], *([c, "--help"] for c in COMMANDS))
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "scipy", "polars", "sklearn", "torch"})


@pytest.mark.parametrize("command", [[], ["predict"], ["advise"]])
def test_help_asks_for_no_value_beside_a_flag(command):
    shown = subprocess.check_output([sys.executable, "-m", "multilat", *command, "-h"])
    assert b"--help" in shown
    assert b"<bool>" not in shown


def test_using_a_model_needs_no_scikit_learn(model):
    imported = packages_imported_by(
        ["predict", model, "test.csv"],
        ["evaluate", model, "test.csv", "--threshold", "macro_f1"],
        ["adjust", model, "--top-k", 1, "-o", "top.multilat"],
        ["describe", "train.csv"],
        ["split", "train.csv", "a.csv", "b.csv"],
    )
    assert imported.isdisjoint({"sklearn", "torch", "dask"})


def test_fitting_needs_no_pytorch_or_scikit_learn():
    methods = ("auto", "ml-mlm", "correlation-ridge")
    fits = (["fit", "test.csv", "--method", name] for name in methods)
    imported = packages_imported_by(*fits, ["cv", "test.csv", "--folds", 2])
    assert imported.isdisjoint({"sklearn", "torch", "dask"})


@posix_only
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_closed_pipe_ends_in_one_line(model, command):
    process = subprocess.Popen([*MULTILAT, command, model, "test.csv"], **PIPES)
    process.stdout.close()
    with process:
        assert process.stderr.read().endswith(b"Stopped: the output was closed.\n")
    assert process.returncode == 141


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_ends_in_one_line(model):
    with open("/dev/full", "w") as full:
        command = [*MULTILAT, "predict", model, "test.csv"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: No space left on device.\n")


@posix_only
def test_a_workbook_that_cannot_be_written_ends_in_one_line(model):
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *MULTILAT]
    command = [*limited, "predict", model, "train.csv", "--scores", "-o", "out.xlsx"]
    result = subprocess.run(command, text=True, **PIPES)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "File too large" in result.stderr
    assert not Path("out.xlsx").exists()


@posix_only
@pytest.mark.parametrize(
    ("stop", "message"), [(signal.SIGINT, b"Interrupted.\n"), (signal.SIGTERM, b"")]
)
def test_stopping_leaves_the_old_output(model, stop, message):
    os.mkfifo("pipe")
    Path("out.csv").write_text("old")
    process = subprocess.Popen(
        [*MULTILAT, "predict", model, "pipe", "-o", "out.csv"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **PIPES,
    )
    with open("pipe", "w"):  # returns once the command is reading
        process.send_signal(stop)
    assert process.communicate() == (b"", message)
    assert (process.returncode, Path("out.csv").read_text()) == (128 + stop, "old")


@posix_only
@pytest.mark.parametrize(
    "reaction",
    [
        "stop()",
        "try: stop()\nexcept KeyboardInterrupt: raise ImportError",  # as NumPy's import does
        "type('Dying', (), {'__del__': stop})(); time.sleep(60)",
    ],
    ids=["plain", "turned into another error", "lost in a destructor"],
)
def test_ctrl_c_while_starting_prints_no_traceback(reaction):
    script = f"""
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
stop = lambda *_: signal.raise_signal(signal.SIGINT)
sys.addaudithook(
    lambda event, about: event == "import" and about[0] == "typer" and exec({reaction!r}, globals())
)
from multilat.cli import main
main()
"""
    result = subprocess.run([sys.executable, "-c", script], timeout=30, **PIPES)
    assert (result.returncode, result.stderr) == (130, b"Interrupted.\n")


@posix_only
def test_what_a_killed_write_leaves_goes_with_the_next_write(run, model):
    script = """
from multilat.atomic import atomic_path
with atomic_path("out.csv") as draft:
    print(draft.write_text("half"), flush=True)
    input()
"""
    Path("out.csv").write_text("old")
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, **PIPES) as writer:
        writer.stdout.readline()
        run("predict", model, "test.csv", "-o", "other.csv")
        assert len(list(Path().glob(".multilat*/out.csv"))) == 1  # a living writer keeps its draft
        writer.kill()
    assert Path("out.csv").read_text() == "old"
    run("predict", model, "test.csv", "-o", "other.csv")
    assert not list(Path().glob(".*"))


@posix_only
def test_fit_reads_a_named_pipe(run):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[Path("train.csv").read_text()]).start()
    assert run("fit", "pipe", "--json").json["summary"]["rows"] == 300


def test_running_out_of_memory_names_the_remedy(run, model, monkeypatch):
    monkeypatch.setattr(file, "read_model", lambda _: bytearray(2**62))
    assert "Out of memory" in run("predict", model, "test.csv", code=1).err


@pytest.fixture
def odd_names(shapes):
    names = {"wide": "[red]a", "tall": "\x1b]0;b\x07", "red": ":smile:", "plain": "标签"}
    rows = shapes(100, 0).with_columns(pl.col("tags").str.replace_many(names))
    rows.rename({"width": "[/]\x1b[2J"}).write_csv("odd.csv")


@pytest.mark.usefixtures("odd_names")
@pytest.mark.parametrize("command", ["fit", "describe"])
def test_names_are_not_markup_or_escapes(run, command):
    result = run(command, "odd.csv", "--list-separator", "|")
    for name in ("[red]a", r"\x1b]0;b\x07", ":smile:", "标签", r"[/]\x1b[2J"):
        assert name in result.out
    assert r"[/]\x1b[2J" in run(command, "[/]\x1b[2J", code=1).err


@posix_only
@pytest.mark.usefixtures("odd_names")
def test_predictions_on_a_terminal_cannot_steer_it(run):
    run("fit", "odd.csv", "--list-separator", "|", "-o", "m.multilat")
    Path("two.csv").write_text(pl.read_csv("odd.csv").head(2).write_csv())
    screen, terminal = os.openpty()
    command = [*MULTILAT, "predict", "m.multilat", "two.csv", "--scores"]
    subprocess.run(command, stdout=terminal, check=True)
    shown = os.read(screen, 10_000)
    os.close(screen), os.close(terminal)
    assert rb"\x1b]0;b\x07" in shown
    assert b"\x1b" not in shown


def test_a_log_gets_plain_progress_lines_only_for_long_work(monkeypatch, capsys):
    with progress.progress():
        report("Solving", 0.5)
    assert capsys.readouterr() == ("", "")
    lines, said = [], threading.Event()
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.001)
    monkeypatch.setattr(
        progress, "say", lambda line: (lines.append(line), "%" in line and said.set())
    )
    with progress.progress("auto", only="Fold"):
        report("Fold 2 of 4", 0.25)
        report("Solving", 0.5)
        said.wait(10)
    assert lines[-1].startswith("auto: Fold 2 of 4, 25% (")

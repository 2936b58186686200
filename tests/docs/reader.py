"""Type a page's examples, as its reader would."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
from typer.testing import CliRunner

from multilat.cli.app import app

_USUAL_ADDRESS = "localhost:8000"
_ELSEWHERE = re.compile(r"://|localhost|openml:|--llm|--host|--download|--track|\bserve\(")
_SECONDS = 120


class Reader(ExitStack):
    """Commands share this process, as starting one costs more than most of them do.

    A server gets its own process and a free port. No other address is ever called.
    """

    def __init__(self, names):
        super().__init__()
        self.names = names
        self.printed = {}
        self._address = None

    def run(self, language, example):
        own = example.replace(_USUAL_ADDRESS, "") if example.startswith("curl ") else example
        assert not _ELSEWHERE.search(own), f"This would use the network: {example}"
        try:
            self.printed[example] = (self._python if language == "python" else self._sh)(example)
        except Exception as error:
            error.add_note(f"In the example: {example}")
            raise

    def output_of(self, start):
        return "".join(text for example, text in self.printed.items() if example.startswith(start))

    def _python(self, source):
        with redirect_stdout(StringIO()) as printed:
            exec(source, self.names)
        return printed.getvalue()

    def _sh(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "curl":
            return self._curl(arguments)
        assert program == "multilat", "Teach the reader this program, or list the line in NOT_RUN."
        if arguments[0] == "serve":
            return self._serve(arguments)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size
        return result.stdout

    def _serve(self, arguments):
        command = [sys.executable, "-m", "multilat", *arguments, "--port", "0", "--json"]
        server = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(server.terminate)
        ready = server.stdout.readline()
        assert ready, "The server did not start."
        self._address = json.loads(ready)["url"]
        return ready

    def _curl(self, arguments):
        if not shutil.which("curl"):
            pytest.skip("needs curl")
        assert self._address, "No server has been started."
        assert arguments[0].startswith(_USUAL_ADDRESS), "The address goes first."
        url = arguments[0].replace(_USUAL_ADDRESS, self._address)
        command = ["curl", "--disable", "--fail-with-body", "--noproxy", "*", url, *arguments[1:]]
        result = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

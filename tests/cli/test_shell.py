import os
import select
import subprocess
import sys

import pytest


def test_an_error_does_not_end_the_shell(run, royal):
    lines = [":top 1", "quen", ":what", "king - king", "king - man + woman", "man : king :: woman : ?", ":quit", "man"]
    done = run("shell", input="\n".join(lines))
    assert done.returncode == 0
    assert done.stderr.count("error: ") == 3
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["king", "word", "queen", "man", "word", "queen"]


def test_a_bad_rank_stops_the_shell_as_a_flag_and_changes_nothing_as_a_setting(run, royal):
    assert run("shell", "--rank", "best", input="king").returncode == 1
    done = run("shell", input=":rank best\nking")
    assert done.stderr.count("error: ") == 1 and done.stdout == run("shell", input="king").stdout


def test_a_terminal_gets_completion_and_history(royal, tmp_path):
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    terminal, inside = pty.openpty()
    env = os.environ | {"XDG_STATE_HOME": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    command = [sys.executable, "-m", "w2v", "shell", "-m", royal, "-n", "1"]
    process = subprocess.Popen(command, stdin=inside, stdout=inside, stderr=inside, env=env)

    def send(keys, *expected):
        os.write(terminal, keys)
        seen = b""
        for text in expected:
            while text not in seen:
                assert select.select([terminal], [], [], 60)[0], seen
                seen += os.read(terminal, 4096)
            seen = seen.partition(text)[2]

    try:
        send(b"", b"w2v>")
        send(b"king - man + wom", b"wom")
        send(b"\t", b"an")
        send(b"\r", b"queen", b"w2v>")
        send(b"\x1b[A", b"king - man + woman")
        send(b"\x03", b"\n", b"\x1b[?2004h")  # Ctrl-C drops the line, and a new prompt starts
        send(b"\x04")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(terminal)
        os.close(inside)
    assert "king - man + woman" in (tmp_path / "w2v" / "history").read_text()

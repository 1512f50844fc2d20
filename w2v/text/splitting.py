"""Split many lines into words, on several cores.

Tokenizers hold the GIL, so the work is done by helper processes, which exchange plain bytes with this one through
pipes. A pool from multiprocessing would need a `__main__` guard in the user's script, and loky's workers outlive a
killed parent.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from w2v.support.threads import in_parallel
from w2v.text.segmenters import pieces
from w2v.text.tokenizer import Tokenizer

# Ready-made tokens may hold any character, so they are separated by two bytes that UTF-8 never uses.
GAP, BREAK = b"\xff", b"\xfe"
_GAP, _BREAK = (mark.decode(errors="surrogateescape") for mark in (GAP, BREAK))
JOB_BYTES = 1 << 15
WORTH_HELPERS = 1 << 18  # bytes. Less than this is split before the helpers could start
_HELPER = "import sys; sys.path[:] = sys.argv[2:]; from w2v.text.splitting import serve; serve(sys.argv[1])"


def words_of(text: bytes, tokenizer: Tokenizer) -> bytes:
    """Return the words of a text, separated by GAP, with a BREAK for each line end."""
    lines, split = text.decode().split("\n"), tokenizer.segments
    if tokenizer.segmenter:  # in pieces, so that a long line's words are not all held
        words = [_GAP.join([_GAP.join(split(piece)) for piece in pieces(line)]) for line in lines]
    else:
        words = list(map(_GAP.join, map(split, lines)))
    return _BREAK.join(words).encode(errors="surrogateescape") + GAP


class Splitter:
    """A splitter runs `words_of` in helper processes once there is enough text.

    If one fails, it does the work itself.
    """

    def __init__(self, tokenizer: Tokenizer, threads: int) -> None:
        self._tokenizer, self._seen = tokenizer, 0
        self._threads = 1 if getattr(sys, "frozen", False) or not sys.executable else threads
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def __call__(self, texts: list[bytes]) -> list[bytes]:
        self._seen += sum(map(len, texts)) // (1 if self._tokenizer.segmenter else 8)  # a segmenter is 8 times slower
        if self._threads == 1 or self._seen < WORTH_HELPERS:
            return [words_of(text, self._tokenizer) for text in texts]
        jobs = [list(_jobs(text)) for text in texts]
        results = iter(in_parallel(self._by_a_helper, (job for some in jobs for job in some), self._threads))
        return [b"".join([next(results) for _ in some]) + GAP for some in jobs]

    def close(self) -> None:
        while not self._idle.empty():
            _stop(self._idle.get())

    def _by_a_helper(self, job: bytes) -> bytes:
        helper: Any = None
        try:
            helper = self._free_helper()
            _send(helper.stdin, job)
            words = _receive(helper.stdout)
        except (OSError, EOFError):
            self._threads = 1
            if helper:
                _stop(helper)
            return words_of(job, self._tokenizer)
        self._idle.put(helper)
        return words

    def _free_helper(self) -> "subprocess.Popen[bytes]":
        with suppress(Empty):
            return self._idle.get_nowait()
        command = [sys.executable, "-P", "-c", _HELPER, json.dumps(self._tokenizer.saved()), *map(str, sys.path)]
        no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, creationflags=no_window
        )


def serve(saved: str) -> None:
    """Run a helper process, which splits each text that it is sent. It ends when its parent closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tokenizer, answers, sys.stdout = Tokenizer.from_saved(json.loads(saved)), sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            _send(answers, words_of(_receive(sys.stdin.buffer), tokenizer))


def _jobs(text: bytes) -> Iterator[bytes]:
    """Cut a text at line ends into pieces of about JOB_BYTES."""
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + JOB_BYTES) + 1 or len(text)
        yield text[start:stop]
        start = stop


def _send(pipe: IO[bytes], data: bytes) -> None:
    pipe.write(b"w2v:" + len(data).to_bytes(8) + data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    if pipe.read(4) != b"w2v:" or len(data := pipe.read(size := int.from_bytes(pipe.read(8)))) < size:
        raise EOFError
    return data


def _stop(helper: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), helper:
        helper.kill()

"""A real pseudo-terminal with the console in it, for tests and for the benchmark."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time

CONSOLE = (sys.executable, "-m", "tui")
ESCAPES = re.compile(r"\x1b\[[0-9;?<>=]*[ -/]*[@-~]")
UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
TERMINALS = {
    "truecolor": {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
    "256": {"TERM": "xterm-256color", "COLORTERM": ""},
    "16": {"TERM": "xterm", "COLORTERM": ""},
    "none": {"TERM": "xterm-256color", "COLORTERM": "truecolor", "NO_COLOR": "1"},
}


class Terminal:
    """The console leads a session on it, as a login shell would, so closing it is a true hang-up."""

    def __init__(self, *arguments, size=(80, 24), colours="truecolor", command=CONSOLE, env=None):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=inherited | {"PYTHONIOENCODING": "utf-8"} | TERMINALS[colours] | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.output, self._mark = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.hang_up()

    @property
    def news(self):
        """The bytes that have come since the last key."""
        return self.output[self._mark :]

    def press(self, keys):
        self._mark = len(self.output)
        os.write(self.master, keys.encode())

    def read(self, seconds):
        """Whether anything came within that time."""
        try:
            ready = select.select([self.master], [], [], seconds)[0]
            chunk = os.read(self.master, 1 << 20) if ready else b""
        except OSError:  # the console has ended
            chunk = b""
        self.output += chunk
        return bool(chunk)

    def expect(self, text, limit=120):
        """Wait until the text is drawn. The limit only keeps a broken test from hanging."""
        deadline = time.monotonic() + limit
        while text not in (drawn := ESCAPES.sub("", self.news.decode(errors="replace"))):
            alive = self.read(0.05) or self.process.poll() is None
            assert alive and time.monotonic() < deadline, f"{text!r} was never drawn:\n{drawn[-3000:]}"

    def end(self):
        """Read on until the console ends, and give its exit status."""
        deadline = time.monotonic() + 120
        while self.read(0.05) or self.process.poll() is None:
            assert time.monotonic() < deadline, "the console never ended"
        return self.process.returncode

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None
        return self.process.wait(120)

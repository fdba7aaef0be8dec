"""Runs programs under a time limit, and leaves none behind."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Container, Mapping, Sequence

from .errors import Broken, Unavailable

TIME_LIMIT = 120.0


def contents(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def await_exit(pid: int, seconds: float) -> bool:
    """Leaves the child to be reaped. Popen's timed wait polls, which would blur a start-up time
    by milliseconds, and not every Python has pidfd_open."""
    deadline = time.monotonic() + seconds
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    try:
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if not signal.sigtimedwait([signal.SIGCHLD], max(0, deadline - time.monotonic())):
                return False
        return True
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Process:
    """A program in a process group of its own, which is ended on leaving the `with` block."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None,
        limit: float = TIME_LIMIT,
        stdin: int = subprocess.PIPE,
        stdout: int | None = None,
    ) -> None:
        self.name = Path(command[0]).name
        self.limit = limit
        self.stdout = tempfile.TemporaryFile()
        self.stderr = tempfile.TemporaryFile()
        self.started = time.monotonic()
        try:
            self.child = subprocess.Popen(
                command,
                env=env,
                stdin=stdin,
                stdout=self.stdout if stdout is None else stdout,
                stderr=self.stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"cannot run {command[0]}: {error.strerror}") from error
        self.pid = self.child.pid

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        if self.child.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.child.communicate()
        self.stdout.close()
        self.stderr.close()

    def ends_within(self, seconds: float) -> bool:
        if await_exit(self.pid, seconds):
            return True
        if time.monotonic() - self.started > self.limit:
            raise Broken(f"{self.name} did not finish in {self.limit:.0f} s")
        return False

    def finish(self, statuses: Container[int] = (0,)) -> int:
        """Waits, and returns the exit status, which must be one of `statuses`."""
        while not self.ends_within(1):
            pass
        status = self.child.wait()
        if status not in statuses:
            last_lines = (contents(self.stderr) or self.output()).strip().splitlines()[-2:]
            raise Broken(f"{self.name} exited with {status}: {' '.join(last_lines)}")
        return status

    def tell(self, line: str) -> None:
        assert self.child.stdin
        os.write(self.child.stdin.fileno(), f"{line}\n".encode())

    def output(self) -> str:
        return contents(self.stdout)


def output_of(
    command: Sequence[str], env: Mapping[str, str] | None = None, limit: float = TIME_LIMIT
) -> str:
    with Process(command, env, limit) as process:
        process.finish()
        return process.output()


def seconds_of(command: Sequence[str], env: Mapping[str, str]) -> float:
    with Process(command, env) as process:
        process.finish()
        return time.monotonic() - process.started

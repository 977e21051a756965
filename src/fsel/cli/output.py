"""Results go to stdout; everything else goes to stderr."""

import sys
import time

import click

from fsel.io.inert import printable
from fsel.render.terminal import paragraph

_QUIET_SECONDS = 1.0


def say(kind: str, message: str) -> None:
    """On a terminal prose is wrapped. Indented lines, which hold excerpts and model text, are left whole."""
    first, *rest = message.split("\n")
    if not sys.stderr.isatty():  # a log is searched by the line
        click.echo("\n".join(map(printable, [f"{kind}: {first}", *rest])), err=True)
        return

    label = click.style(f"{kind}:", fg="red" if kind == "error" else "yellow", bold=True)
    lines = [label + paragraph(first, first=f"{kind}: ").removeprefix(f"{kind}:")]
    lines += [printable(line) if line.startswith(" ") else paragraph(line) for line in rest]
    click.echo("\n".join(lines), err=True)


class ProgressLine:
    """A `Progress` callback. Short work stays silent; a terminal gets one line, and a log a line now and then."""

    def __init__(self) -> None:
        self._task, self._began, self._shown = "", 0.0, 0.0

    def __call__(self, task: str, done: int, total: int) -> None:
        now, live = time.monotonic(), sys.stderr.isatty()
        if task != self._task:
            self._task, self._began, self._shown = task, now, now + _QUIET_SECONDS
        if done >= total and live:
            click.echo("\r\x1b[K", err=True, nl=False)
        elif done < total and now > self._shown:
            self._shown = now + (0.1 if live else 10.0)
            left = f", about {(now - self._began) * (total - done) / done:,.0f} s left" if done else ""
            bar = ("#" * (20 * done // total)).ljust(20, ".")
            line = f"{printable(task)} [{bar}] {done:,}/{total:,}{left}"
            click.echo(f"\r\x1b[K{line}" if live else line, err=True, nl=not live)

"""Starts the ``gpdit`` command, which is also ``python -m gpdit``."""

import os
import signal
import sys


def _stop(*_: object) -> None:
    """Nothing is open yet, and a library that is half imported turns Ctrl-C into other errors."""
    print("gpdit: stopped.", file=sys.stderr, flush=True)
    os._exit(130)


def main() -> int:
    usual = signal.getsignal(signal.SIGINT)
    if usual is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop)
    from gpdit import cli

    signal.signal(signal.SIGINT, usual)
    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())

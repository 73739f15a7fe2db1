"""Installs, upgrades or removes polyp-reid, offline: sudo python3 install.py [--root DIR] [--dry-run] [--uninstall]

It uses the standard library alone, because it runs before anything is installed.
"""

import argparse
import os
import sys
from pathlib import Path

sys.dont_write_bytecode = True  # the kit stays as its checksums have it

from installer.checks import problems  # noqa: E402
from installer.steps import Installation, carry_out  # noqa: E402
from installer.target import Kit, RefusedError, Target  # noqa: E402


def main() -> int:
    parser = argparse.ArgumentParser(description="Install, upgrade or remove polyp-reid, from the kit that this is in.")
    parser.add_argument("--root", type=Path, default=Path("/"), help="an unpacked root file system, before flashing")
    parser.add_argument(
        "--site", type=Path, metavar="FILE", help="the site file: serial numbers, rooms, time zones, crops"
    )
    parser.add_argument("--cpu-only", action="store_true", help="for trying: without TensorRT, the display or pedals")
    parser.add_argument("--dry-run", action="store_true", help="check, and list the steps")
    parser.add_argument("--uninstall", action="store_true", help="leave only the records and the config")
    options = parser.parse_args()
    os.umask(0o022)
    try:
        target = Target(options.root.resolve(), Kit(Path(__file__).resolve().parent))
        if os.geteuid():
            raise RefusedError("Run this with sudo.")
        job = Installation(target, options.site, options.cpu_only)
        if not options.uninstall and (found := problems(job)):
            raise RefusedError(
                "Nothing has been changed. Correct these first:" + "".join(f"\n  {one}" for one in found)
            )
        carry_out(target, job.removal() if options.uninstall else job.steps(), options.dry_run)
    except (RefusedError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 3)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Everything that could stop an installation, found before anything is changed."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from fnmatch import fnmatch

from installer.steps import Installation
from installer.target import Target

NEEDED = {
    "TensorRT": ("python3-libnvinfer", "libnvinfer[0-9]*", "libnvonnxparsers[0-9]*"),
    "CUDA": ("cuda-nvcc-*", "cuda-cudart-dev-*", "cuda-driver-dev-*", "cuda-profiler-api-*"),
    "the compiler": ("g++", "python3-dev"),
    "GStreamer": ("python3-gi", "gir1.2-gstreamer-1.0", "gstreamer1.0-plugins-base", "gstreamer1.0-alsa"),
    "the display": ("nvidia-l4t-gstreamer",),
}
NEEDED_ON_R36 = {"importing TensorRT": ("nvidia-l4t-dla-compiler",)}
FREE_BYTES = 2 << 30
UNPACKED = 4  # times a package's size
KNOWN_PASSWORDS = ("", "nvidia", "ubuntu", "jetson", "password", "admin", "root")


def problems(job: Installation) -> list[str]:
    target, kit = job.target, job.target.kit
    sums = subprocess.run(
        ["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=kit.folder, capture_output=True, text=True
    )
    if sums.returncode:
        return [f"The kit is damaged. Copy it again. {(sums.stdout or sums.stderr).splitlines()[0]}"]
    listed = {kit.folder / line[66:] for line in (kit.folder / "SHA256SUMS").read_text().splitlines()}
    if strays := [path for path in kit.files("*/**/*") if path not in listed]:
        return [f"{strays[0]} is not a part of the kit. Take it away, or make the kit again."]
    system = target.ask("python3", "-c", "import sys, os; print('%d.%d' % sys.version_info[:2], os.uname().machine)")
    if not system:
        return [f"Python does not run in {target.root}. For an arm64 image on an x86 laptop, install qemu-user-static."]
    if system != f"{kit.python} {kit.machine}":
        return [f"The kit is for Python {kit.python} {kit.machine}, and this is {system}. Make one for this JetPack."]
    found = [*([] if job.cpu_only else _packages(job)), *_logins(target)]
    if job.site and not job.site.is_file():
        found.append(f"The site file {job.site} does not exist.")
    needed = FREE_BYTES + UNPACKED * sum(deb.stat().st_size for deb in job.new_packages)
    if shutil.disk_usage(target / "opt").free < needed:
        found.append(f"{needed / 2**30:.0f} GB have to be free.")
    return found


def _packages(job: Installation) -> Iterator[str]:
    release = job.target / "etc/nv_tegra_release"
    l4t = re.search(r"R(\d+) .*?REVISION: (\d+)", release.read_text()) if release.exists() else None
    if not l4t or (int(l4t[1]), int(l4t[2])) < (36, 4):
        yield "This is not JetPack 6.1 or later. In an image, run NVIDIA's apply_binaries.sh first."
    there = [*job.installed_packages, *(name for name, _ in job.kit_packages.values())]
    for purpose, patterns in (NEEDED | NEEDED_ON_R36 if l4t and l4t[1] == "36" else NEEDED).items():
        if lacking := [pattern for pattern in patterns if not any(fnmatch(name, pattern) for name in there)]:
            yield f"For {purpose}, neither the system nor the kit has {', '.join(lacking)}. Add them to the kit."
    if job.new_packages:
        trial = subprocess.run(job.target.command(*job.apt("--simulate")), capture_output=True, text=True)
        if trial.returncode:
            unmet = " ".join(
                " ".join(re.findall(r"(?m)^.*(?:Depends|Conflicts|Breaks|^E:).*$", trial.stdout + trial.stderr)).split()
            )
            yield f"The kit's packages need others. Add those to it. {unmet[:1000]}"


def _logins(target: Target) -> Iterator[str]:
    """Checks that an administrator can log in, and that no password is a well-known one.

    The USB console is the only way in, and anyone can plug a laptop into it.
    """
    hashes = {
        name: fields[1] for name, fields in target.table("shadow").items() if not fields[1].startswith(("!", "*"))
    }
    if not hashes.keys() & target.administrators():
        yield "Nobody could log in. Make an administrator with NVIDIA's l4t_create_default_user.sh."
    for name, hashed in hashes.items():
        # On standard input, where no other user can read the hash.
        guess = target.command(
            "perl", "-e", "$h = <STDIN>; exit(!grep { crypt($_, $h) eq $h } @ARGV)", name, *KNOWN_PASSWORDS
        )
        if not hashed or subprocess.run(guess, input=hashed, text=True, capture_output=True).returncode == 0:
            yield f"The user {name} has a default password, or none. Give it one of the site's, with passwd."

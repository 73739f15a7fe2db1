"""kit, doctor, bundle, stick and set-up."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge_app.cli.shared import (
    TOWER_CONFIG,
    BackendOption,
    BundleOption,
    ConfigOption,
    JsonOption,
    TowerConfig,
    config_of,
    installed,
    print_table,
)
from edge_app.common.errors import InputError

bundles = typer.Typer(help="The models on this device.", no_args_is_help=True)
sticks = typer.Typer(help="USB sticks that receive new reports.", no_args_is_help=True)
Source = Annotated[Path, typer.Argument(help="A bundle's folder, or a zip or tar archive of it.")]


def kit(
    jetpack: Annotated[int, typer.Option(min=6, max=7, help="The devices' JetPack: 6 or 7.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The kit's folder, which may not exist yet.")],
    packages: Annotated[
        Path | None, typer.Option(metavar="DIR", help="JetPack's TensorRT and CUDA .deb files.")
    ] = None,
    python: Annotated[str | None, typer.Option(help="Another Python than JetPack's, for a test image.")] = None,
    machine: Annotated[str, typer.Option(help="Another processor, for a test image.")] = "aarch64",
) -> None:
    """Make the offline kit that installs a device."""
    from edge_app.device.kit import PYTHONS, Target, make_kit

    make_kit(
        Target(jetpack, python or PYTHONS[jetpack], machine), packages, out, lambda step: typer.echo(step, err=True)
    )
    typer.echo(f"Kit: {out}. Install it with: sudo python3 {out / 'install.py'}")


def doctor(
    as_json: JsonOption = False,
    snapshot: Annotated[Path | None, typer.Option(metavar="FILE.jpg", help="Save the scope picture, outlined.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the sheet and a support archive.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Guide the installer through an acceptance too.")] = False,
    qa: Annotated[Path | None, typer.Option(metavar="DIR", help="A result of `qa pairs`, for the sheet.")] = None,
    support: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an archive for the makers.")] = None,
    target: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Instead, write the target to print.")
    ] = None,
    merge: Annotated[Path | None, typer.Option(metavar="DIR", help="Instead, tabulate the sheets in there.")] = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Check this device, and say how to fix what is wrong. Exit status 1 if a check fails."""
    from edge_app.common.files import make_way
    from edge_app.device.acceptance import Installer
    from edge_app.device.doctor import examine
    from edge_app.device.sheets import fleet, write_fleet, write_sheet, write_support, write_target

    if target:
        write_target(target)
        return typer.echo(f"Print {target} in colour.")
    if merge:
        columns, rows = fleet(merge)
        if report:
            typer.echo(f"Table: {write_fleet(columns, rows, report)}", err=True)
        devices = [dict(zip(columns, row, strict=True)) for row in rows]
        if as_json:
            typer.echo(json.dumps(devices, indent=1))
        else:
            print_table(columns, rows)
        raise typer.Exit(any(device["status"] == "fail" for device in devices))
    settings = config_of(config or installed(), bundle, backend)
    if support:
        make_way(support)
    # On standard error, which leaves standard output to --json.
    installer = Installer(partial(typer.echo, err=True), partial(typer.confirm, default=None, err=True))
    sheet = examine(settings, snapshot, installer if accept else None, qa)
    if as_json:
        typer.echo(sheet.model_dump_json(indent=1))
    else:
        print_table((sheet.device, "", "Found", "Fix"), [(c.name, c.status, c.found, c.fix) for c in sheet.checks])
    if report:
        typer.echo(f"Sheet and support archive: {write_sheet(sheet, settings, report)}", err=True)
    if support:
        write_support(sheet, settings, support)
        typer.echo(f"Support archive: {support}", err=True)
    raise typer.Exit(sheet.status == "fail")


def set_up(
    config: TowerConfig = TOWER_CONFIG,
    root: Annotated[Path, typer.Option(help="Instead of the running system.")] = Path("/"),
) -> None:
    """At every boot, as root: the device's name, room, time zone, power mode and a stream's drop-in."""
    from edge_app.device import boot

    boot.set_up(config_of(config), root)


@bundles.command()
def verify(source: Source) -> None:
    """Check every file against the manifest."""
    from edge_app.device.bundles import verified

    with verified(source) as bundle:
        typer.echo(f"Bundle {bundle.hash[:16]} is whole.")


@bundles.command()
def install(source: Source, config: TowerConfig = TOWER_CONFIG, backend: BackendOption = None) -> None:
    """Verify a bundle, try it on this device, and switch to it between procedures."""
    from edge_app.device import bundles

    typer.echo(f"Bundle {bundles.install(source, config_of(config, None, backend)).hash[:16]} is in use.")


@bundles.command()
def rollback(config: TowerConfig = TOWER_CONFIG, backend: BackendOption = None) -> None:
    """Go back to the bundle that was in use before."""
    from edge_app.device.bundles import roll_back

    typer.echo(f"Bundle {roll_back(config_of(config, None, backend)).hash[:16]} is in use.")


@bundles.command("list")
def list_bundles(config: TowerConfig = TOWER_CONFIG) -> None:
    """The bundle in use, and those that `rollback` goes back through."""
    from edge_app.inference.bundle import DEFAULT_BUNDLE, open_bundle
    from edge_app.inference.installed import InstalledBundles

    settings = config_of(config)
    for place, folder in enumerate(
        [settings.bundle] if settings.bundle else InstalledBundles(settings.data_dir).history()[::-1]
    ):
        notes = ["in use"] if place == 0 else []
        if folder == DEFAULT_BUNDLE:
            notes.append("shipped")
        try:
            typer.echo(f"{open_bundle(folder).hash[:16]}  {', '.join(notes)}".strip())
        except InputError:
            typer.echo(f"{folder.name}  {', '.join([*notes, 'damaged'])}")


@sticks.command()
def enrol(
    stick: Annotated[Path, typer.Argument(help="Where it is mounted.")], config: TowerConfig = TOWER_CONFIG
) -> None:
    """From now on, this stick receives each new report whenever it is plugged in."""
    from edge_app.device.sticks import Sticks

    typer.echo(f"New reports will go to {Sticks(config_of(config).data_dir).enrol(stick)}")


@sticks.command("list")
def list_sticks(config: TowerConfig = TOWER_CONFIG) -> None:
    """List the enrolled sticks: the name of each, where it was last mounted, and its last report."""
    from edge_app.device.sticks import Sticks

    enrolled = Sticks(config_of(config).data_dir).enrolled()
    rows = [(name, one.mounted or "", max(one.given, default="none")) for name, one in enrolled.items()]
    print_table(("Stick", "Last mounted at", "Last report"), rows)


@sticks.command()
def forget(
    stick: Annotated[str | None, typer.Argument(help="Its name, or where it is mounted. Left out: all.")] = None,
    config: TowerConfig = TOWER_CONFIG,
) -> None:
    """A stick receives no more reports, until it is enrolled again."""
    from edge_app.device.sticks import Sticks

    left = Sticks(config_of(config).data_dir).forget(stick)
    typer.echo(f"Sticks that are still enrolled: {left}." if left else "No stick is enrolled.")


@sticks.command()
def deliver(
    mounts: Annotated[Path | None, typer.Argument(help="The folder that sticks are mounted in.")] = None,
    config: TowerConfig = TOWER_CONFIG,
) -> None:
    """Copy the new reports now. A timer does so every half minute."""
    from edge_app.device.sticks import MOUNTS, Sticks

    if count := Sticks(config_of(config).data_dir).deliver(mounts or MOUNTS):
        typer.echo(f"Reports copied: {count}.")

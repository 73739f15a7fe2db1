#!/bin/sh
# image.sh ARCHITECTURE FOLDER: a fresh Debian root file system, with what JetPack's has before TensorRT goes in.
set -eu
debootstrap --variant=minbase --arch="$1" --include=python3,systemd,udev,sudo bookworm "$2" >/dev/null
chmod 755 "$2" # a temporary folder is its owner's alone

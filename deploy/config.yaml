# Settings for `polyp-reid serve`, which reads them from /etc/polyp-reid/config.yaml.
# Every key may be left out. Relative paths start from this file's folder.

# A capture card, a stream (rtsp://..., tcp://...), a pipe or a video file. Only a stream opens a network socket.
# With several cards, name one by its link in /dev/v4l/by-id/ that ends in -video-index0.
source: /dev/video0

# For a file: true plays it in real time, false as fast as possible with no frame dropped.
paced: true

capture:
  # The card takes its nearest mode to these. 50 and 59.94 Hz, 1080i and 4K need no other setting.
  size: [1920, 1080]
  rate: 60
  # auto: as the file or the card's driver says, else limited-range BT.709 from 720 rows up and BT.601 below.
  matrix: auto  # or bt601, bt709, bt2020
  range: auto  # or limited, full

# The scope picture is found by itself. Pin it where it takes less than half of the screen's height.
scope:
  picture: null  # or left, top, right and bottom in the frame's pixels: [550, 0, 1900, 1080]

# auto: the device's own display. none: no overlay. A name ending in .mp4: a file. Else the end of a GStreamer pipeline.
display: auto

# large: twice the size of type, for a picture-in-picture.
layout: standard

# The tone when a marked polyp comes back. auto: the monitor's sound, with `display: auto`. none: off.
# Else the end of a GStreamer pipeline, such as alsasink device=plughw:1.
sound: auto

# Records go to records/ in this folder. It must be on a disk, not in RAM.
data_dir: /var/lib/polyp-reid

# Without this, no record is ever deleted.
#retention_days: 365

# For `polyp-reid ctl`. Without it, control.sock in data_dir, where a failed disk would take it along.
control_socket: /run/polyp-reid/control.sock

pedal:
  # Input devices whose name holds one of these are taken over. /proc/bus/input/devices lists the names.
  devices: [footswitch, foot switch, pedal, keypad]
  # A three-pedal switch sends A, B and C, and a single pedal B. Any command can go on any key.
  keys:
    KEY_A: undo
    KEY_B: mark
    KEY_C: removed
    KEY_KP0: undo
    KEY_KP1: mark
    KEY_KP2: removed
    KEY_KP3: reject
    KEY_KP4: dismiss
    KEY_KP5: confirm
    KEY_KP6: pause
    KEY_KP7: next
    KEY_KP8: clear
    KEY_KP9: same
  # Held for two seconds. With a single pedal, add KEY_B here.
  held:
    KEY_A: end
    KEY_KPENTER: end

# Models to use instead of the shipped ones, and of any from `polyp-reid bundle install`.
#bundle: /opt/polyp-reid/bundle

# auto is TensorRT on a Jetson, and never falls back to the CPU there.
backend: auto

# The site file, if it exists: each serial number's room, time zone and crop. A picture that is pinned above wins over it.
site: site.csv

# A name from /etc/nvpmodel.conf. Without this, the mode with the most watts.
#power_mode: 15W

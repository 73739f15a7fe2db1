"""Goes through each file of a pair set once, and gives the frames that its segments need."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from edge_app.common.clock import clock
from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame, read_image
from edge_app.qa.pairs.pair_set import PairSet
from edge_app.qa.pairs.segments import GivenView, Stretch
from edge_app.reid.scope.picture import Picture, picture_of_still
from edge_app.reid.tracking.collector import VIEW_SECONDS
from edge_app.video.folder import SUFFIXES
from edge_app.video.source import open_recording

Source = GivenView | Stretch


class NeededFrame(NamedTuple):
    frame: HostFrame
    picture: Picture
    sources: list[Source]


def footage(pair_set: PairSet) -> Generator[NeededFrame | list[Source], None, None]:
    """Yields the frames that are needed, and after each file's last one the list of its sources.

    What is wrong joins the set's problems.
    """
    by_file: defaultdict[Path, list[Source]] = defaultdict(list)
    for source in pair_set.sources:
        by_file[source.path].append(source)
    for path, sources in by_file.items():
        stills: list[Source] = [source for source in sources if isinstance(source, GivenView) and source.frame is None]
        try:
            if stills:
                frame = HostFrame([read_image(path)])
                yield NeededFrame(frame, picture_of_still(frame), stills)
            if len(stills) < len(sources):
                yield from _in_recording(
                    path, [source for source in sources if source not in stills], pair_set.problems
                )
        except InputError as error:
            hint = " For a video, give the frame." if stills and path.suffix.lower() not in SUFFIXES else ""
            pair_set.problems.append(f"{sources[0].place}: {error}{hint}")
        yield sources


def _in_recording(path: Path, sources: list[Source], problems: list[str]) -> Iterator[NeededFrame]:
    recording, is_folder = open_recording(path), path.is_dir()
    views: defaultdict[int | None, list[Source]] = defaultdict(list)
    viewed_at: dict[Stretch, float] = {}  # the stretches that are not over, and when each was last looked at
    for source in sources:
        if isinstance(source, GivenView):
            views[source.frame].append(source)
        else:
            viewed_at[source] = -1.0
    with closing(iter(recording)) as frames:
        for number, frame in frames:
            due, now = views.pop(number, []), (number, frame.time, recording.rate)
            for stretch, last in list(viewed_at.items()):
                # A whole folder may hold chosen views rather than consecutive frames, so each is looked at.
                in_time = frame.time - last >= VIEW_SECONDS - 1e-3 or (is_folder and not stretch.start)
                if stretch.end and stretch.end.beyond(*now) > 0.5:
                    del viewed_at[stretch]
                elif in_time and not (stretch.start and stretch.start.beyond(*now) < -0.5):
                    viewed_at[stretch] = frame.time
                    due.append(stretch)
            if due:
                yield NeededFrame(frame, picture_of_still(frame), due)
            if not views and not viewed_at:
                return
    problems += [f"{shown[0].place}: {path.name} has no readable frame {number}" for number, shown in views.items()]
    for stretch, last in viewed_at.items():
        if last < 0 or (stretch.end and stretch.end.beyond(*now) < -recording.rate):
            problems.append(
                f"{stretch.place}: the segment lies past the end of {path.name}, at {clock(now[1])} (frame {now[0]})"
            )

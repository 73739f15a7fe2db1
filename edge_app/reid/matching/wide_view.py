"""A wide view: a polyp with the wall around it, as one descriptor for each small patch of tissue."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Later
from edge_app.inference.runner import Runner
from edge_app.reid.scope.picture import Picture

CONTEXT = 3.0  # its side, in long sides of the polyp's box
# In short sides of the picture. Less has too little wall to tell look-alikes apart, and more is mostly black.
NARROWEST, WIDEST = 0.5, 1.1
LEVELS = 360  # int8 steps in a descriptor's length. One component is seldom over a third of that


class WideView(BaseModel):
    """The record stores it, so it is made of bytes. Lengths are in patches, from the view's top left corner."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    polyp: Box
    patches: bytes  # uint8: each one's column and row
    described: bytes  # int8: each one's descriptor

    @classmethod
    def of(cls, polyp: Box, tissue: np.ndarray, descriptors: np.ndarray) -> "WideView":
        """Packs the patch network's output.

        `tissue` is a mask of rows x columns, and `descriptors` has a vector for each of its places.
        """
        kept = descriptors[tissue]
        steps = np.rint(LEVELS * kept / (np.linalg.norm(kept, axis=1, keepdims=True) + 1e-9)).clip(-127, 127)
        patches = np.argwhere(tissue)[:, ::-1]
        return cls(polyp=polyp, patches=patches.astype(np.uint8).tobytes(), described=steps.astype(np.int8).tobytes())

    def __len__(self) -> int:
        return len(self.patches) // 2

    @property
    def places(self) -> np.ndarray:
        """Returns the patches' centres."""
        return np.frombuffer(self.patches, np.uint8).reshape(-1, 2) + np.float32(0.5)

    @property
    def descriptors(self) -> np.ndarray:
        """Returns the patches' descriptors, each of length 1."""
        return np.frombuffer(self.described, np.int8).reshape(len(self), -1) / np.float32(LEVELS)

    def only(self, kept: np.ndarray) -> "WideView":
        """Returns a copy with those patches alone for which `kept` is true."""
        patches, described = (
            np.frombuffer(part, np.uint8).reshape(len(self), -1)[kept].tobytes()
            for part in (self.patches, self.described)
        )
        return WideView(polyp=self.polyp, patches=patches, described=described)


def wide_region(picture: Picture, polyp: Box) -> Box:
    """Returns the region of a polyp's wide view, which is square on the monitor.

    It is moved off centre where that takes in more of the picture.
    """
    whole = picture.box
    short = min(whole.width * picture.aspect, whole.height)
    height = min(max(picture.square(polyp, CONTEXT).height, NARROWEST * short), WIDEST * short)
    width = height / picture.aspect

    def centre(wanted: float, start: float, end: float, side: float) -> float:
        room = max(end - start - side, 0) / 2
        return float(np.clip(wanted, (start + end) / 2 - room, (start + end) / 2 + room))

    x, y = polyp.centre
    return Box.around(centre(x, whole.x0, whole.x1, width), centre(y, whole.y0, whole.y1, height), width, height)


def describe(network: Runner, frame: Frame, picture: Picture, polyp: Box) -> Later[WideView]:
    """Patches that show an instrument, lettering, bubbles or no light are left out: any two polyps can share those."""
    region = wide_region(picture, polyp)
    ordered = network.see(frame, region, picture.mask)

    def wide_view() -> WideView:
        outputs = ordered()
        if not all(np.isfinite(output).all() for output in outputs.values()):
            raise DeviceError("The patch network has given NaN. Run 'polyp-reid doctor'.")
        tissue = outputs["tissue"][0] > 0
        return WideView.of(polyp.carried(region, Box(0, 0, *tissue.shape)), tissue, outputs["descriptors"][0])

    return wide_view

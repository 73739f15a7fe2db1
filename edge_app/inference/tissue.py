"""The two networks that come with the program, so that no bundle can weaken what is kept out of the records."""

from pathlib import Path

import cv2
import numpy as np

from edge_app.frames.frame import Image

TISSUE_FOLDER = Path(__file__).with_name("tissue_network")  # laid out like a bundle's networks
TISSUE_SIZE = (480, 256)  # the whole screen is stretched to this
SMALL_PRINT = TISSUE_FOLDER / "small_print.onnx"
MEAN, SPREAD = 116, 58  # grey levels, by which both networks' input is normalised
STRIDE = 16  # the small-print network takes sides that are multiples of this


class SmallPrint:
    """The small-print network.

    It runs in OpenCV on every back end, because its images have any size, and on a Jetson ONNX Runtime may not load.
    """

    def __init__(self) -> None:
        self._network = cv2.dnn.readNetFromONNX(str(SMALL_PRINT))

    def unlettered(self, image: Image) -> Image:
        """Returns a mask that is 0 on lettering, and 255 elsewhere."""
        rows, columns = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -rows % STRIDE, 0, -columns % STRIDE, cv2.BORDER_REPLICATE)
        self._network.setInput(cv2.dnn.blobFromImage(padded, 1 / SPREAD, mean=(MEAN,) * 3))
        logits = cv2.resize(self._network.forward()[0, 0], padded.shape[1::-1])
        return (logits[:rows, :columns] > 0).view(np.uint8) * np.uint8(255)

import cv2
import numpy as np
import pytest

from edge_app.figures.duplicates import Originals
from edge_app.frames.host import decode_image, encode_image

REPRINTS = {
    "scaled and compressed": lambda image: decode_image(encode_image(cv2.resize(image, (200, 150)), 50)),
    "mirrored": lambda image: image[:, ::-1],
    "cropped": lambda image: image[14:-14, 19:-19],
    "cropped and turned": lambda image: np.rot90(image[14:-14, 19:-19]),
}


@pytest.mark.parametrize("reprint_first", [False, True])
@pytest.mark.parametrize("kind", REPRINTS)
def test_a_reprint_is_found_whichever_comes_first_and_other_views_are_not(views, kind, reprint_first):
    reprints, originals = [np.ascontiguousarray(REPRINTS[kind](view)) for view in views], Originals()
    images = reprints + views if reprint_first else views + reprints
    assert [originals.place_of(image) for image in images] == 2 * list(range(len(views)))

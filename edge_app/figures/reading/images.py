"""A figure's file as plain RGB, however a journal saved it."""

import io
import warnings
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageCms, ImageOps

from edge_app.common.errors import InputError
from edge_app.frames.frame import Image
from edge_app.frames.host import encode_image

FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP")
SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif")  # a figure's best copy comes first
MOST_PIXELS = 64_000_000  # a whole page at 800 dpi
PHOTOMETRIC = 262  # a TIFF tag

warnings.filterwarnings("ignore", module="PIL")  # about metadata, which does not matter here


def read_figure(path: Path) -> Image:
    """Returns a figure as RGB, upright, and on white paper. Of several frames or pages, the first."""
    try:
        with PIL.Image.open(path, formats=FORMATS) as opened:
            if opened.width * opened.height > MOST_PIXELS:  # only the header has been read
                raise PIL.Image.DecompressionBombError
            opened.load()
            with suppress(Exception):  # editors leave EXIF damaged in many ways, around a sound picture
                ImageOps.exif_transpose(opened, in_place=True)
            image = _eight_bit(opened) if opened.mode.startswith(("I", "F")) else opened
            if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
                with suppress(ImageCms.PyCMSError):  # then the inks are taken as ideal, as without a profile
                    screen = ImageCms.createProfile("sRGB")
                    image = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
            if image.has_transparency_data:
                image = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"{path} has over {MOST_PIXELS // 10**6} million pixels. Scale it down.") from error
    except Exception as error:  # each of Pillow's decoders has errors of its own
        cause = getattr(error, "strerror", None) or "it is damaged, or is not an image"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _eight_bit(grey: PIL.Image.Image) -> PIL.Image.Image:
    """Scales grey to 8 bits, where Pillow would clip. Scanners fill 10 to 16 bits, and floats run to about 1."""
    values = np.nan_to_num(np.asarray(grey, np.float32)).clip(0)
    clear = values == grey.info.get("transparency", -1)
    brightest = float(values.max(initial=0, where=~clear))
    white = (
        1 if brightest < 2 else next((top for top in (255, 1023, 4095, 16383, 65535) if brightest <= top), brightest)
    )
    levels = (values.clip(0, white) * (255 / white) + 0.5).astype(np.uint8)
    if getattr(grey, "tag_v2", {}).get(PHOTOMETRIC) == 0:  # white is zero, which Pillow heeds only up to 8 bits
        levels = 255 - levels
    levels[clear] = 255
    return PIL.Image.fromarray(levels)


def png_of(image: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def shrunk(image: Image, long_side: int) -> Image:
    """Returns the image with a long side of at most `long_side`. It is never enlarged."""
    size = [max(round(side * min(long_side / max(image.shape[:2]), 1)), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def thumbnail_of(image: Image) -> bytes:
    """Returns a JPEG for a page."""
    return encode_image(shrunk(image, 300), quality=75)

"""The tissue network's files. They come with the program, so that no bundle can weaken what is kept out of records."""

from pathlib import Path

TISSUE_FOLDER = Path(__file__).with_name("tissue_network")  # laid out like a bundle's networks
TISSUE_SIZE = (480, 256)  # the whole screen is stretched to this
SMALL_PRINT = TISSUE_FOLDER / "small_print.onnx"  # FP32, for images of any size, and so always run on the CPU

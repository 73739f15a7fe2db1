"""Images with polyp boxes, from a COCO file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from edge_app.common.errors import InputError, explain, listed
from edge_app.common.files import read_text
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import read_image

Pixels = Annotated[float, Field(gt=-100_000, lt=100_000)]
Id = int | str


class _Image(BaseModel):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None
    procedure: Id | None = None


class Annotation(BaseModel):
    image_id: Id
    category_id: Id = 1
    bbox: tuple[Pixels, Pixels, Pixels, Pixels]
    iscrowd: int = 0
    polyp: Id | None = None  # shared by the views of one polyp

    @property
    def box(self) -> Box:
        return Box.from_size(*self.bbox)


class _File(BaseModel):
    images: list[_Image]
    annotations: list[Annotation]


@dataclass
class LabelledImage:
    id: Id
    path: Path
    annotations: list[Annotation] = field(default_factory=list)
    procedure: Id | None = None
    size: tuple[float, float] | None = None  # as the file gives it

    def read(self) -> Image:
        """Refuses an image that its boxes were not drawn on: they would all count as missed."""
        image = read_image(self.path)
        rows, columns = image.shape[:2]
        if self.size and self.size != (columns, rows):
            raise InputError(
                f"{self.path} is {columns}x{rows}, but its boxes are for {self.size[0]:g}x{self.size[1]:g}. "
                "Give the images that were labelled, or scale the boxes and the sizes."
            )
        for box in (annotation.box for annotation in self.annotations):
            if box.within(Box(0, 0, columns, rows)).area < box.area / 2:
                raise InputError(f"A box lies outside {self.path}, which is {columns}x{rows}. Correct it.")
        return image


def read_coco(path: Path) -> list[LabelledImage]:
    try:
        found = _File.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is not a COCO file of boxes:{explain(error)}") from error
    names = [image.file_name.replace("\\", "/") for image in found.images]
    folder, images = _image_folder(path, names), dict[str, LabelledImage]()
    for image, name in zip(found.images, names, strict=True):
        size = (image.width, image.height) if image.width and image.height else None
        # By the id as text, because some tools write 7 in one list and "7" in the other.
        images[str(image.id)] = LabelledImage(image.id, folder / name, [], image.procedure, size)
    problems = [f"image {image.id}: {image.path} is missing" for image in images.values() if not image.path.is_file()]
    if not images:
        problems.append("it lists no images")
    if len(images) < len(found.images):
        problems.append("two images have the same id")
    for number, annotation in enumerate(found.annotations, 1):
        if str(annotation.image_id) not in images:
            problems.append(f"annotation {number}: there is no image {annotation.image_id}")
        elif not annotation.box.area:
            problems.append(f"annotation {number}: its box is empty")
        else:
            images[str(annotation.image_id)].annotations.append(annotation)
    if found.annotations and all(max(annotation.bbox) <= 1 for annotation in found.annotations):
        problems.append("its boxes are shares of the image, and have to be in pixels")
    if problems:
        raise InputError(f"Correct {path}:{listed(problems)}")
    return list(images.values())


def _image_folder(path: Path, names: list[str]) -> Path:
    """Returns the folder of the images: beside the file, or where CVAT, FiftyOne or COCO itself puts those of
    annotations/instances_SUBSET.json.
    """
    subset = path.stem.partition("_")[2] or path.stem
    places = ".", f"images/{subset}", "images", "data", subset
    folders = [base / place for base in (path.parent, path.absolute().parent.parent) for place in places]
    return max(folders, key=lambda folder: sum((folder / name).is_file() for name in names[:100]))

"""Seeded JPEG images, and a measure of how much two of them differ."""

import io
import random
from statistics import fmean
from typing import Any

from PIL import Image, ImageChops, ImageStat

# The colours of an image's top left, top right, bottom left and bottom right quarters.
QUARTERS = [(200, 60, 60), (60, 200, 60), (60, 60, 200), (200, 200, 60)]


def jpeg(width: int = 320, height: int = 240, mode: str = "RGB", **options: Any) -> bytes:
    """Four coloured quarters under noise, which AdaptJPEG removes. `options` are Pillow's."""
    quarters = Image.frombytes("RGB", (2, 2), bytes(part for rgb in QUARTERS for part in rgb))
    noise = Image.frombytes("L", (width, height), random.Random(1).randbytes(width * height))
    image = ImageChops.add(
        quarters.resize((width, height), Image.Resampling.NEAREST),
        noise.point(lambda level: level // 8).convert("RGB"),
        offset=-16,
    )
    file = io.BytesIO()
    image.convert(mode).save(file, "JPEG", **{"quality": 90, **options})
    return file.getvalue()


def turned() -> Image.Exif:
    """EXIF data that has a viewer turn the image clockwise by a quarter."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def decode(file: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(file))
    image.load()
    return image


def is_degraded(file: bytes, original: bytes) -> bool:
    """Whether it is smaller, and shows the same picture but for the noise."""
    new, old = decode(file), decode(original)
    if (new.size, new.mode) != (old.size, old.mode) or len(file) >= len(original):
        return False
    return 0 < fmean(ImageStat.Stat(ImageChops.difference(new, old)).mean) < 12


def last_noise(file: bytes) -> float:
    """The standard deviation of the brightness in the bottom left corner, which is sent last."""
    image = decode(file).convert("L")
    corner = image.crop((0, image.height - 16, image.width // 3, image.height))
    return ImageStat.Stat(corner).stddev[0]

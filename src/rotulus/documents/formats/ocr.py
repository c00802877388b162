"""Reading the words in a picture on this machine, with the extra `ocr`. Its models come in its package."""

import io
import math
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import Any

from rotulus.core import extras
from rotulus.core.values.documents import Format
from rotulus.documents.formats import layout
from rotulus.documents.formats.layout import Run
from rotulus.documents.formats.sections import Options, Section, Text

SIDE_PIXELS = 2000  # the longer side of a page as it is read
UNSURE = "OCR could not make out some lines. It reads Latin, Chinese and Japanese print."
_SCORE_MIN = 0.5
_LINE_LETTERS_MIN = 6
_THREADS = 2


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def hint() -> str:
    return extras.how_to_install("ocr")


def read(data: bytes, options: Options) -> Text:
    """An image file. A TIFF may have many pages."""
    if not is_installed():
        return Text(warning=f"An image needs OCR. {hint()}")
    from PIL import Image, ImageOps

    image, pages, found = Image.open(io.BytesIO(data)), layout.Pages(), []
    warning = ""
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    for index in range(count):
        image.seek(index)
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        seen, is_whole = runs(on_white)
        warning = warning if is_whole else UNSURE
        found.append(Section(pages.text(seen), Format.TEXT, page=index + 1 if count > 1 else 0))
        options.progress(index + 1, count)
    return Text(found, warning=warning)


def runs(image: Any) -> tuple[list[Run], bool]:
    """The lines that were read, and whether those are all that were seen.

    A page that was scanned at a slant is straightened, so that the cells of a row stay on one line.
    """
    result = _engine()(image.convert("RGB"))
    if not getattr(result, "txts", None):
        return [], True
    boxes = [[complex(x, y) for x, y in corners] for corners in result.boxes.tolist()]
    slant = median(math.atan2((box[1] - box[0]).imag, (box[1] - box[0]).real) for box in boxes)
    found, is_whole = [], True
    for text, score, box in zip(result.txts, result.scores, boxes, strict=True):
        corners = [corner * complex(math.cos(slant), -math.sin(slant)) for corner in box]
        xs, ys = [corner.real for corner in corners], [corner.imag for corner in corners]
        run = Run(text.strip(), min(xs), min(ys), max(xs), max(ys) + 1)
        if run.text and score >= _SCORE_MIN:
            found.append(run)
        # A line in a script that the model lacks comes back with a low score, or with few of its letters.
        letters_expected = (run.right - run.left) / run.height
        if letters_expected > _LINE_LETTERS_MIN and (score < _SCORE_MIN or len(run.text) < letters_expected / 2):
            is_whole = False
    return found, is_whole


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.text_score": 0.0,
            "EngineConfig.onnxruntime.intra_op_num_threads": _THREADS,
        }
    )

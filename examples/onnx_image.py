"""Label opaque 8-bit images on ONNX Runtime, without multilat. Needs Pillow.

multilat export pets.multilat -o pets.onnx
python onnx_image.py pets.onnx cat.jpg dog.png
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps


def opened(path, least_side):
    with Image.open(path) as image:
        image.draft(None, (least_side, least_side))  # a large JPEG is decoded smaller
        return ImageOps.exif_transpose(image).convert("RGB")


def pixels(path, block):
    _, height, width, channels = block["tensors"]["pixels"]["shape"]
    picture = opened(path, 2 * max(height, width)).convert("L" if channels == 1 else "RGB")
    return np.reshape(picture.resize((width, height)), (height, width, channels))


def encoder_pixels(path, block):
    """Resize, cut out the middle and normalise, as DINOv2, CLIP and ViT do."""
    _, _, height, width = block["tensors"]["pixel_values"]["shape"]
    picture, size = opened(path, block["least_side"]), block["size"]
    if short := size.get("shortest_edge"):
        sides = [int(short * side / min(picture.size)) for side in picture.size]
    else:
        sides = [size["width"], size["height"]]
    left, top = (sides[0] - width) // 2, (sides[1] - height) // 2
    picture = picture.resize(sides, block["resample"]).crop((left, top, left + width, top + height))
    values = np.asarray(picture) * block["rescale_factor"]
    return ((values - block["image_mean"]) / block["image_std"]).transpose(2, 0, 1)


def predict(path, images):
    about = json.loads(Path(f"{path}.json").read_bytes())
    (block,) = about["inputs"]
    ((name, tensor),) = block["tensors"].items()
    read = {"pixels": pixels, "image encoder": encoder_pixels}[block["kind"]]
    feeds = {name: np.array([read(image, block) for image in images], tensor["type"])}
    probabilities, chosen = onnxruntime.InferenceSession(path).run(None, feeds)
    return [np.compress(row, about["labels"]).tolist() for row in chosen], probabilities


if __name__ == "__main__":
    labels, probabilities = predict(sys.argv[1], sys.argv[2:])
    print(json.dumps({"labels": labels, "probabilities": probabilities.tolist()}))

"""IDX, the format of MNIST: a file of images, and one of labels beside it."""

import math
import struct
from pathlib import Path

import numpy as np

from multilat.data import streams
from multilat.data.contents import Matrix
from multilat.data.options import Options
from multilat.errors import MultilatError

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read(path: Path, options: Options) -> Matrix:
    images = _array(path)
    X = images.reshape(len(images), math.prod(images.shape[1:]))
    if not options.labelled:
        return Matrix(X, None)
    wanted = path.name.replace("images", "labels").replace("idx3", "idx1").removesuffix(".gz")
    beside = [path.with_name(wanted + suffix) for suffix in ("", ".gz")]
    labels = next((file for file in beside if file.is_file() and file != path), None)
    if labels is None:
        raise MultilatError(f"Its labels should be beside it, in {wanted}. Put them there.")
    y = _array(labels)
    if y.shape != (len(X),):
        raise MultilatError(f"It has {len(X):,} images, but {labels.name} has {len(y):,} labels.")
    return Matrix(X, y)


def _array(path: Path) -> np.ndarray:
    with streams.open_bytes(path) as stream:
        _, code, dimensions = struct.unpack(">HBB", stream.read(4))
        dtype = np.dtype(_TYPES[code])
        shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
        data = stream.read()  # what is there, not what the header claims
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise MultilatError(
            f"{path.name} declares the shape {shape}, but holds {len(data):,} bytes. "
            "It may be cut short; fetch it again."
        )
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="))

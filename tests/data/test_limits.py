"""Files past a limit are refused, in a process whose memory and processor time are capped."""

import gzip
import io
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import xlsxwriter

READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from multilat.data.reading import read_dataset
from multilat.errors import MultilatError
for path in sys.argv[1:]:
    try:
        print(json.dumps(len(read_dataset(path))))
    except MultilatError as error:
        print(json.dumps(str(error)))
"""


def far_corner_workbook():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "n"), sheet.write("XFD100000", 1)
    return buffer.getvalue()


def boastful_npz():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**6)}
    with (
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive,
        archive.open("X.npy", "w") as file,
    ):
        np.lib.format.write_array_header_1_0(file, header)
    return buffer.getvalue()


def huge_png():
    chunks = [b"IHDR" + struct.pack(">2I5B", 50_000, 50_000, 8, 2, 0, 0, 0), b"IDAT"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def laughing_xml():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return f'<!DOCTYPE l [<!ENTITY e0 "ha">{entities}]><labels>&e10;</labels>'


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_oversized_files_are_refused(save):
    endless = gzip.compress(b"n,label\n") + gzip.compress(b"1,a\n" * 2_500_000) * 1000
    save(laughing_xml(), "laughs.xml")
    causes = {
        save("a," * 300_000 + "label\n", "wide.csv"): "columns, and the limit",
        save("text,label\n" + "x" * 11_000_000 + ",a\n", "cell.csv"): "characters",
        save(gzip.compress(b"x" * 10**6) * 100, "line.csv.gz"): "limit",
        save(endless, "endless.csv.gz"): "expands",
        save("1 999999999999 5\n1 1:1\n", "features.txt"): "features, and the limit",
        save("1 5 999999999999\n1 1:1\n", "labels.txt"): "labels, and the limit",
        save("999999999999 5 5\n1 1:1\n", "rows.txt"): "declares",
        save("1,2 2000000000:1\n", "index.svm"): "features, and the limit",
        save("1,2000000000 1:1\n", "label.svm"): "labels, and the limit",
        save(struct.pack(">4I", 0x803, 2**31, 9999, 9999), "a-images-idx3-ubyte"): "declares",
        save(far_corner_workbook(), "corner.xlsx"): "cells",
        save(boastful_npz(), "boast.npz"): "memory",
        save(huge_png(), "pictures/cat/1.png").parents[1]: "pixels",
        save("@relation r\n@attribute n real\n@data\n1\n", "laughs.arff"): "amplification",
    }
    # Each thread reserves memory, so their number must not depend on the machine.
    env = os.environ | {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", READER, *causes]
    run = subprocess.run(command, capture_output=True, text=True, env=env)
    assert run.returncode == 0, run.stderr
    for cause, line in zip(causes.values(), run.stdout.splitlines(), strict=True):
        assert cause in str(json.loads(line))

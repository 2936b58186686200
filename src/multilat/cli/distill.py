"""`multilat distill`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from multilat.cli.comparison import figures_on_failure, show_comparison
from multilat.cli.opening import open_model
from multilat.cli.options import (
    Data,
    Deciding,
    EncoderAt,
    Json,
    Memory,
    ModelFile,
    Reading,
    flag,
    given,
)
from multilat.cli.progress import progress


def distill(
    model_file: ModelFile,
    data: Data,
    *,
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="SMALL", help="The student, or with --int8 an .onnx file."
        ),
    ],
    int8: Annotated[
        bool, flag("--int8", help="Train for 8-bit integers, and write an ONNX file.")
    ] = False,
    unlabelled: Annotated[
        str | None, Option(metavar="FILE", help="More rows, for the teacher to label.")
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="LOSS", help="The most accuracy or F1 to lose: 0.03 by default."),
    ] = None,
    hidden: Annotated[
        list[int] | None,
        Option(metavar="N", help="A hidden layer's width; repeat for more layers."),
    ] = None,
    terms: Annotated[
        int | None, Option(metavar="N", help="How many terms or sparse columns to keep.")
    ] = None,
    memory: Memory = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Train a small, quick network to answer as a model does."""
    from multilat.deploy.distill import distilling
    from multilat.deploy.distill.outputs import Outputs
    from multilat.deploy.given_rows import GivenRows

    Outputs.checked(output, int8, model_file, data, unlabelled)
    teacher = open_model(model_file, deciding, encoder=encoder)
    settings = given(reading) | {"split": "train"}
    with figures_on_failure(as_json), progress():
        student = distilling.distill(
            teacher,
            GivenRows.read(teacher, data, True, **settings),
            unlabelled=unlabelled and GivenRows.read(teacher, unlabelled, False, **settings),
            output=output,
            int8=int8,
            tolerance=tolerance,
            hidden=hidden or None,
            terms=terms,
            memory=memory,
        )
    show_comparison(student.comparison_, as_json)

"""`multilat distill`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from multilat.cli.int8 import figures_on_failure, show_comparison
from multilat.cli.options import Data, Deciding, EncoderAt, Json, ModelFile, Reading, flag, given
from multilat.cli.progress import progress
from multilat.cli.settings import check_model_output, check_output, open_model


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
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Such as 4GB. By default, half of the total.")
    ] = None,
    encoder: EncoderAt = None,
    as_json: Json = False,
    deciding: Deciding,
    reading: Reading,
) -> None:
    """Train a small, quick network to answer as a model does."""
    from multilat.deploy.distill import distilling
    from multilat.deploy.export.files import description_path
    from multilat.deploy.given_rows import GivenRows

    inputs, outputs = (model_file, data, unlabelled), distilling.Outputs.of(output, int8)
    check_model_output(outputs.model, *inputs)
    for path in (outputs.onnx, description_path(outputs.onnx)) if outputs.onnx else ():
        check_output(path, *inputs)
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

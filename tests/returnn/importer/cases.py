"""All cases by name. The quick ones run by default."""

from tests.returnn.importer import (
    audio_cases,
    branch_cases,
    dim_cases,
    layer_cases,
    loop_cases,
    option_cases,
    shape_cases,
)

CASES = layer_cases.CASES | shape_cases.CASES | loop_cases.CASES | option_cases.CASES
CASES |= audio_cases.CASES | branch_cases.CASES | dim_cases.CASES
QUICK = ("conformer_blocks", "attention_decoder")

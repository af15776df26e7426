"""All cases by name. The quick ones run by default."""

from tests.returnn.importer import layer_cases, loop_cases, option_cases, shape_cases

CASES = layer_cases.CASES | shape_cases.CASES | loop_cases.CASES | option_cases.CASES
QUICK = ("conformer_blocks", "attention_decoder")

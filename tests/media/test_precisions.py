"""Which precision a feature records, and which one each kind of machine then uses."""

from dataclasses import replace

import pytest

from warmer.media.encoders.neural.precisions import Abilities
from warmer.media.encoders.specs import FASTEST
from warmer.media.errors import MediaError

CPU = Abilities(
    on_cpu=True, has_bfloat16=False, has_amx=False, reads_pictures=True, takes_int8=True
)
NEW_CPU, GPU = replace(CPU, has_bfloat16=True), replace(CPU, on_cpu=False)
NEW_GPU = replace(GPU, has_bfloat16=True)


@pytest.mark.parametrize(
    ("machine", "new", "for_old", "for_int8", "for_bfloat16"),
    [
        (CPU, "int8", "float32", "int8", "float32"),
        (NEW_CPU, "int8", "bfloat16", "int8", "bfloat16"),
        (replace(NEW_CPU, has_amx=True), "bfloat16", "bfloat16", "int8", "bfloat16"),
        (GPU, "float32", "float32", "float32", "float32"),
        (NEW_GPU, "bfloat16", "float32", "float32", "bfloat16"),
    ],
)
def test_each_machine_encodes_for_every_feature(machine, new, for_old, for_int8, for_bfloat16):
    choices = [None, "int8", "bfloat16", "float32"]
    assert [machine.to_record(each) for each in [FASTEST, *choices]] == [new, *choices]
    assert [machine.to_run(each) for each in choices] == [
        for_old,
        for_int8,
        for_bfloat16,
        "float32",
    ]


def test_a_model_that_takes_no_int8_gets_bfloat16_where_there_is_any():
    others = [replace(machine, takes_int8=False) for machine in (CPU, NEW_CPU)]
    assert [each.to_record(FASTEST) for each in others] == ["float32", "bfloat16"]


def test_a_model_of_sound_stays_in_float32():
    sound = replace(NEW_CPU, reads_pictures=False, takes_int8=False)
    assert (sound.to_record(FASTEST), sound.to_run(None)) == ("float32", "float32")
    with pytest.raises(MediaError, match="only for models of pictures"):
        sound.to_record("bfloat16")

"""The type of number in which a model computes, from what its feature records and the machine has.

int8 and bfloat16 both approximate float32. So a machine that lacks a feature's precision uses
float32, and the workers of a cluster need not be alike.
"""

from dataclasses import dataclass

from warmer.media.encoders.specs import FASTEST
from warmer.media.errors import MediaError


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """Of one model on one device. `has_amx` is for a CPU with Intel's matrix instructions."""

    on_cpu: bool
    has_bfloat16: bool
    has_amx: bool
    reads_pictures: bool
    takes_int8: bool
    is_clap: bool = False  # the one model of sound whose searches were measured in bfloat16

    @property
    def takes_bfloat16(self) -> bool:
        return self.reads_pictures or self.is_clap

    def fastest(self) -> str:
        if self.on_cpu and self.takes_int8 and not (self.has_amx and self.has_bfloat16):
            return "int8"
        return "bfloat16" if self.takes_bfloat16 and self.has_bfloat16 else "float32"

    def to_record(self, wanted: str | None) -> str | None:
        """It need not suit this machine, since others may do the encoding."""
        if wanted == "int8" and not self.takes_int8:
            raise MediaError("int8 needs a SigLIP model of a fixed resolution. Choose float32.")
        if wanted == "bfloat16" and not self.takes_bfloat16:
            raise MediaError("bfloat16 is only for models of pictures, and CLAP. Choose float32.")
        return self.fastest() if wanted == FASTEST else wanted

    def to_run(self, recorded: str | None) -> str:
        if recorded is None:  # as in the releases whose features record none
            recorded = "bfloat16" if self.on_cpu and self.reads_pictures else "float32"
        # Without its instructions bfloat16 is slow, and a GPU's float32 beats the CPU's int8.
        is_here = {"bfloat16": self.has_bfloat16, "int8": self.on_cpu}.get(recorded)
        return recorded if is_here else "float32"

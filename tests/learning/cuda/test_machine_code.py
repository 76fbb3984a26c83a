"""The scan of machine code catches reads of registers that nothing wrote, and passes sound code."""

import pytest

from tests.learning.cuda.machine_code import unwritten_reads


def scan(program):
    """The registers found in instructions and labels that are separated by semicolons."""
    lines = [
        line if line.endswith(":") else f"        /*{16 * n:04x}*/   {line} ;"
        for n, line in enumerate(program.split("; "))
    ]
    return " ".join(finding.partition(" reads ")[2] for finding in unwritten_reads("\n".join(lines)))


@pytest.mark.parametrize(
    ("program", "found"),
    [
        # As ptxas 12.8 advanced a wgmma descriptor that it had never set.
        ("UIADD3 UR22, UP0, UR22, 0x20, URZ; UIADD3.X UR23, UR23, -0x3ffffff0, URZ, UP0, !UPT", "UR22 UR23"),
        ("ULDC.64 UR4, c[0x0][0x208]; HGMMA.64x8x16.F32.BF16 R0, gdesc[UR4], RZ, !UPT", "UR6 UR7"),
        ("MOV R2, 0x0; ULDC.64 UR4, c[0x0][0x208]; LDG.E R0, desc[UR4][R2.64]", "R3"),
        ("MOV R0, 0x0; STS [R0], R1", "R1"),
        ("BRA `(.L_x_0); MOV R0, 0x1; .L_x_0:; FADD R1, R0, R0", "R0"),
        ("@P0 BRA `(.L_x_0); MOV R0, 0x1; EXIT; .L_x_0:; FADD R1, R0, R0", "R0"),
        ("@P0 EXIT; ISETP.NE.AND P0, PT, R4, RZ, PT", "R4"),
        ("CALL.REL.NOINC `(f); FADD R1, R0, R5; EXIT; f:; MOV R0, 0x1; RET.REL.NODEC R0 `(k)", "R5"),
    ],
)
def test_an_unwritten_register_is_found(program, found):
    assert scan(program) == found


@pytest.mark.parametrize(
    "program",
    [
        "MOV R0, 0x0; LDS.128 R4, [R0]; FADD R1, R4, R7",
        "MOV R0, 0x0; R2UR P0, UR4, R0; UIADD3 UR5, UR4, 0x1, URZ",
        "@P0 BRA `(.L_x_0); MOV R0, 0x1; .L_x_0:; @!P0 FADD R1, R0, R0",
        ".L_x_0:; @P1 FADD R1, R0, R0; MOV R0, 0x1; @P0 BRA `(.L_x_0); EXIT",
        "LOP3.LUT R7, R7, 0xfffdffff, RZ, 0xc0, !PT",
        "EXIT; FADD R1, R0, R0",
    ],
)
def test_sound_code_passes(program):
    assert scan(program) == ""


def test_a_listing_that_cannot_be_read_does_not_pass():
    with pytest.raises(AssertionError, match="no instruction"):
        unwritten_reads("another format")

import pytest

from orbit_loop.core.report import read_report


@pytest.mark.parametrize(
    ("message", "done"),
    [
        ("Notes.\nNEXUS_LOOP_STATUS: DONE\nNEXUS_LOOP_SUMMARY: x\n", True),
        ("```\r\nNEXUS_LOOP_STATUS: DONE\r\n\r\nNEXUS_LOOP_SUMMARY: x\r\n```", True),
        ("**NEXUS_LOOP_STATUS:** DONE", True),
        ("\x1b[32mNEXUS_LOOP_STATUS: DONE\x1b[0m", True),
        ("NEXUS_LOOP_STATUS: DONE\nbut there is more to do", False),
        ("NEXUS_LOOP_STATUS: DONE\nNEXUS_LOOP_STATUS: CONTINUE", False),
        ("NEXUS_LOOP_STATUS: READY | CONTINUE | DONE", False),
        ("NEXUS_LOOP_STATUS: done", False),
        ("I will print NEXUS_LOOP_STATUS: DONE", False),
        ("", False),
    ],
)
def test_only_the_exact_token_at_the_end_claims_done(message, done):
    assert read_report(message).done is done


def test_a_block_counts_only_beside_the_footer():
    assert read_report("ORBIT_BLOCKED: a key\nNEXUS_LOOP_STATUS: CONTINUE").blocked == "a key"
    assert read_report("ORBIT_BLOCKED: a key\nI found one.\nNEXUS_LOOP_STATUS: CONTINUE").blocked == ""

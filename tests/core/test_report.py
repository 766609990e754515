import pytest

from orbit_loop.core.report import read_report
from orbit_loop.core.values import Report


@pytest.mark.parametrize(
    ("message", "done"),
    [
        ("Notes.\nNEXUS_LOOP_STATUS: DONE\nNEXUS_LOOP_SUMMARY: x\n", True),
        ("```\r\nNEXUS_LOOP_STATUS: DONE\r\n\r\nNEXUS_LOOP_SUMMARY: x\r\n```", True),
        ("**NEXUS_LOOP_STATUS:** DONE", True),
        ("\x1b[32mNEXUS_LOOP_STATUS: DONE\x1b[0m", True),
        ("**NEXUS_LOOP_STATUS: DONE**", True),
        ("NEXUS_LOOP_STATUS: `DONE`\n---", True),
        ("Notes.\n<promise>COMPLETE</promise>", True),
        ("`<promise>COMPLETE</promise>`", True),
        ("<promise>COMPLETE</promise>\nNEXUS_LOOP_STATUS: CONTINUE", False),
        ("I will print <promise>COMPLETE</promise>", False),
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


@pytest.mark.parametrize(
    ("message", "report"),
    [
        (
            "One.\nTwo.\n\nNEXUS_LOOP_SUMMARY: **Fixed the XML**",
            Report(summary="Fixed the XML", notes="One.\nTwo."),
        ),
        ("One.\nTwo.\nThree.\n", Report(summary="Three.", notes="One.\nTwo.\nThree.")),
        ("ORBIT_BLOCKED:", Report(blocked="(no reason given)")),
        ("ORBIT_REVIEW: a new format", Report(review="a new format")),
        ("ORBIT_BLOCKED: None\nORBIT_REVIEW: N/A.", Report()),
        ("ORBIT_REVIEW: <what, and why>", Report()),
        ("ORBIT_REVIEW: no test can show it", Report(review="no test can show it")),
        ("", Report()),
    ],
)
def test_the_notes_are_the_body_and_the_summary_is_the_footers_or_the_last_line(message, report):
    assert read_report(message) == report


def test_a_long_message_is_cut_to_size():
    report = read_report("a" * 5000 + "z\nORBIT_BLOCKED: " + "b" * 5000)

    assert report == Report(summary="a" * 199 + "…", blocked="b" * 999 + "…", notes="…\n" + "a" * 1999 + "z")

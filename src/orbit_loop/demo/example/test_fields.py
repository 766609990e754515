import unittest

from fields import split


class Split(unittest.TestCase):
    def test_plain_fields(self):
        self.assertEqual(split("a,b"), ["a", "b"])

    def test_a_comma_inside_quotes(self):
        self.assertEqual(split('"a,b",c'), ["a,b", "c"])

    def test_a_doubled_quote(self):
        self.assertEqual(split('"say ""hi""",c'), ['say "hi"', "c"])

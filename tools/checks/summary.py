"""The summary of tools/test tells a skipped case from one that passed."""

import unittest

from driver.cases import outcomes

_GOOGLETEST = """\
[ RUN      ] Stack.Grows
[       OK ] Stack.Grows (0 ms)
[ RUN      ] Sizes/Stack.Faults/1
stack_test.cc:24: Skipped
needs guard markers

[  SKIPPED ] Sizes/Stack.Faults/1 (0 ms)
[==========] 2 tests from 2 test suites ran. (1 ms total)
[  PASSED  ] 1 test.
[  SKIPPED ] 1 test, listed below:
[  SKIPPED ] Sizes/Stack.Faults/1
"""


class SummaryTest(unittest.TestCase):
    def test_googletest(self) -> None:
        for log in (_GOOGLETEST, _GOOGLETEST.replace("\n", "\r\n")):
            self.assertEqual(outcomes(log), {"Stack.Grows": False, "Sizes/Stack.Faults/1": True})

    def test_abi_case_that_is_skipped_under_one_setting(self) -> None:
        log = "Vectors\n  skipped: no AVX-512\nIntegers\nVectors\nIntegers\npassed\n"
        self.assertEqual(outcomes(log), {"Vectors": True, "Integers": False})

    def test_scenarios(self) -> None:
        log = "Yields passed\nEndsAThread skipped: the tool refuses it\n"
        self.assertEqual(outcomes(log), {"Yields": False, "EndsAThread": True})

    def test_other_output_names_no_case(self) -> None:
        self.assertEqual(outcomes("Hello\nWorld\n"), {})

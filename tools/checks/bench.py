"""Comparisons are read, judged and shown as tools/benchmarks/README.md says."""

import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from driver import comparisons, report
from driver.comparisons import Comparison, Result, Side
from driver.workspace import ROOT, UsageError


def parse(text: str) -> Comparison:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "topic.toml")
        path.write_text(f'[[compare]]\ntitle = "<a> & b"\nweft = "Ours"\n{text}')
        return comparisons.load(path)[0]


class ComparisonsTest(unittest.TestCase):
    def test_a_name_is_a_benchmark_of_the_topic(self) -> None:
        comparison = parse('peer = { go = "x.go", args = ["1"] }')
        self.assertEqual(comparison.weft, Side("//tools/benchmarks:topic", benchmark="Ours"))
        self.assertEqual(comparison.peer, Side(go="x.go", args=("1",)))

    def test_each_kind_of_target_has_its_direction(self) -> None:
        faster = parse('peer = "Theirs"\nat_least = 2')
        self.assertEqual([Result(faster, 1, peer).met for peer in (1.9, 2)], [False, True])
        cost = parse('peer = "Theirs"\nat_most = 2')
        self.assertEqual([Result(cost, weft, 1).met for weft in (2, 2.1)], [True, False])
        limit = parse("at_most = 0")
        self.assertEqual([Result(limit, weft).met for weft in (0, 1)], [True, False])
        self.assertIsNone(Result(parse(""), 1).met)

    def test_mistakes_name_the_file_and_the_cause(self) -> None:
        for text, cause in {
            "at_leest = 2": "at_leest",
            "at_least = 2": "needs a peer",
            'peer = { config = "x" }': "names no benchmark",
            "peer = \n": "line 4",
        }.items():
            with self.assertRaisesRegex(UsageError, f"topic.toml: .*{cause}"):
                parse(text)

    def test_table_and_chart_show_the_ratio(self) -> None:
        results = [Result(parse('peer = "Theirs"\nat_least = 4'), 2, 7)]
        self.assertRegex(report.table(results), r"3\.50× +\| ≥ 4× +\| MISSED")
        texts = list(ElementTree.fromstring(report.chart(results)).itertext())
        self.assertIn("<a> & b", texts)
        self.assertIn("3.50×", texts)

    def test_every_topic_loads(self) -> None:
        topics = list(ROOT.glob("tools/benchmarks/*.toml"))
        self.assertTrue(topics)
        for topic in topics:
            self.assertTrue(comparisons.load(topic))

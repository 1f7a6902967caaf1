"""Comparisons are read, judged and shown as tools/benchmarks/README.md says."""

import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from driver import comparisons, report, sweep
from driver.comparisons import Comparison, Result, Row, Side, Variant
from driver.workspace import UsageError

GCC, GCC_SO, CLANG = Variant("gcc", "static"), Variant("gcc", "shared"), Variant("clang", "static")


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

    def test_a_target_may_be_for_one_maker(self) -> None:
        every, amd, intel = parse(""), parse('cpu = "amd"'), parse('cpu = "intel"')
        self.assertEqual(
            comparisons.for_cpu([every, amd, intel], "vendor_id : GenuineIntel"), [every, intel]
        )

    def test_mistakes_name_the_file_and_the_cause(self) -> None:
        for text, cause in {
            "at_leest = 2": "at_leest",
            "at_least = 2": "needs a peer",
            'cpu = "via"': "amd, intel",
            'peer = { config = "x" }': "names no benchmark",
            "peer = \n": "line 4",
        }.items():
            with self.assertRaisesRegex(UsageError, f"topic.toml: .*{cause}"):
                parse(text)

    def test_table_and_chart_show_the_ratio(self) -> None:
        results = [Result(parse('peer = "Theirs"\nat_least = 4'), 2, 7)]
        self.assertIn("| 3.50× | ≥ 4×, **missed** |", report.table([Row({GCC: results[0]})]))
        texts = list(ElementTree.fromstring(report.chart(results)).itertext())
        self.assertIn("topic: <a> & b", texts)
        self.assertIn("3.50×", texts)

    def test_a_figure_that_rounds_to_a_thousand_has_no_exponent(self) -> None:
        self.assertIn("| 1,000 |", report.table([Row({GCC: Result(parse(""), 999.7)})]))

    def test_variants_share_a_table(self) -> None:
        comparison = parse('peer = "Theirs"\npeer_name = "P"\nat_least = 2')
        times = {GCC: 4, GCC_SO: 5.1, CLANG: 5}
        merged = Row({variant: Result(comparison, time, 10) for variant, time in times.items()})
        slow = Row({GCC: Result(parse('slow = true\nfigure = "bytes"'), 2000)})
        self.assertEqual(
            report.table([merged, slow], mark_slow=True).splitlines(),
            [
                "| Work | Weft | Against | Peer | Ratio | Target | GCC, `.so` | Clang |",
                "| --- | --- | --- | --- | --- | --- | --- | --- |",
                "| <a> & b | 4.00 | P | 10.0 | 2.50× | ≥ 2× | 5.10 ‡, **missed** | 5.00 |",
                "| <a> & b † | 2,000 bytes | | | | | | |",
            ],
        )

    def test_a_slow_shared_library_is_a_miss(self) -> None:
        for shared, missed in {5: False, 5.1: True}.items():
            row = Row({GCC: Result(parse(""), 4), GCC_SO: Result(parse(""), shared)})
            self.assertEqual(row.missed, missed)

    def test_the_sweep_has_a_row_for_each_interface(self) -> None:
        families = [sweep.Family("C"), sweep.Family("Boost", is_peer=True)]
        rounds = sweep.plan(families, [1, 10**6], [GCC, GCC_SO], 3, 0.1)
        self.assertEqual(list(rounds.values()), [3, 3, 1, 1, 3, 1])
        figures: dict[tuple[Side, Variant], dict[str, float]] = {
            (side, variant): {f"Do, undo|{side.args[0]}": time}
            for (side, variant), time in zip(rounds, [4, 5, 40, 51, 6, 60], strict=True)
        }
        self.assertEqual(
            report.sweep_table(sweep.collect(figures), [1, 10**6]).splitlines(),
            [
                "| Operation | Through | 1 | 1,000,000 |",
                "| --- | --- | --- | --- |",
                "| Do, undo | C | 4.00 / 5.00 | 40.0 / 51.0‡ |",
                "| | Boost | 6.00 | 60.0 |",
            ],
        )

    def test_every_topic_loads(self) -> None:
        self.assertTrue(comparisons.declared())
        self.assertTrue(sweep.declared())

"""POA, against pyspoa."""

import importlib
import inspect
import pickle
import random
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gbio
from python_case import DEVICES, PythonCase, np

pyspoa: Any = importlib.import_module("spoa")

A, B = "ACGTACGTAC", "ACGTTCGTAC"
SCORES: list[dict[str, Any]] = [
    {},
    {"m": 3, "n": -5, "g": -4, "e": -4},
    {"g": -8, "e": -2, "q": -8, "c": -2},
    {"m": 2, "n": -4, "g": -4, "e": -2, "q": -24, "c": -1, "min_coverage": 3},
]


def random_groups(count: int, length: int) -> list[list[str]]:
    rng = random.Random(count)

    def noisy(truth: list[str]) -> str:
        return "".join(
            base if rng.random() > 0.1 else "".join(rng.choices("ACGT", k=rng.randrange(3)))
            for base in truth
        )

    truths = [rng.choices("ACGT", k=length) for _ in range(count)]
    return [[noisy(truth) for _ in range(rng.randrange(1, 9))] for truth in truths]


class LikePyspoa(PythonCase):
    def test_arguments_have_its_names_order_and_defaults(self) -> None:
        theirs = re.findall(r"(\w+): [^ ,]+(?: = ([-\w]+))?", pyspoa.poa.__doc__)
        ours = [
            (name, "" if p.default is p.empty else str(p.default))
            for name, p in inspect.signature(gbio.poa).parameters.items()
            if p.kind is not p.KEYWORD_ONLY
        ]
        self.assertEqual(ours, theirs)

    def test_every_mode_and_gap_model(self) -> None:
        groups = random_groups(12, 80)
        for algorithm in range(3):
            for scores in SCORES:
                expected = [pyspoa.poa(group, algorithm, **scores) for group in groups]
                self.assertEqual([gbio.poa(g, algorithm, **scores) for g in groups], expected)
                for device in DEVICES:
                    results = gbio.poa_batch(groups, algorithm, **scores, device=device)
                    self.assertEqual([(r.consensus, r.msa) for r in results], expected)

    def test_corners(self) -> None:
        for group in ([], [""], ["A"], ["", A, ""], [A, A.lower()], ["MKVLA", "MKILA", "MKVLA"]):
            for genmsa in (True, False):
                self.assertEqual(gbio.poa(group, 1, genmsa), pyspoa.poa(group, 1, genmsa))


class Inputs(PythonCase):
    def test_any_iterable_of_str_or_bytes(self) -> None:
        groups: Any = [(A, B, A), iter([A.encode(), B, A]), np.array([A, B, A])]
        self.assertEqual([r.consensus for r in gbio.poa_batch(iter(groups))], [A, A, A])
        self.assertEqual(gbio.poa_batch([]), [])

    def test_a_large_batch_keeps_its_order_whatever_its_types(self) -> None:
        span: Any = [0, np.int32(10)]
        kinds: list[Any] = [
            [A, B, A],
            [B, gbio.Read(A, span=span), B],
            [A, A, gbio.Read(B, weight=9)],
        ]
        results = gbio.poa_consensus(kinds * 300, threads=3)
        self.assertEqual([result.consensus for result in results], [A, B, B] * 300)

    def test_a_list_that_a_generator_refills_counts_as_it_was(self) -> None:
        def refill(group: list[str]) -> Any:
            for bases in (A, B):
                group[:] = [bases.lower().upper()] * 3
                yield group

        self.assertEqual([r.consensus for r in gbio.poa_batch(refill([]))], [A, B])

    def test_no_reference_outlives_a_call(self) -> None:
        read = gbio.Read(A)
        before = sys.getrefcount(read)
        gbio.poa_consensus([[read] * 40, (read, read)])
        self.assertRaises(TypeError, gbio.poa_consensus, [[read], [read, 7]])
        self.assertRaises(TypeError, gbio.poa_consensus, [[read], A])
        self.assertEqual(sys.getrefcount(read), before)

    def test_a_band_reports_a_layer_that_leaves_it(self) -> None:
        truth = "".join(random.Random(1).choices("ACGT", k=3000))
        windows = [[truth] * 3, [truth, truth[:1000] + truth[1900:], truth]]
        for device in DEVICES:
            results = gbio.poa_consensus(windows, banded=True, device=device)
            self.assertEqual([r.consensus for r in results], [truth] * 2)
            self.assertEqual([r.touched_band_edge for r in results], [False, device == "gpu"])

    def test_groups_that_cannot_give_a_good_consensus_get_a_warning(self) -> None:
        with self.assertWarnsRegex(UserWarning, r"1 of 2 groups .* number 1\) mix upper and lower"):
            gbio.poa_batch([[A, B], [A, B.lower()]])

    def test_weights_decide(self) -> None:
        weights = [5, np.int64(5), [5] * 10, np.full(10, 5)]
        for heavy in (gbio.Read(B, "I" * 10), *(gbio.Read(B, weight=w) for w in weights)):
            for device in DEVICES:
                (result,) = gbio.poa_consensus([[A, heavy, A]], device=device)
                self.assertEqual((result.consensus, result.coverage), (B, [3] * 10))

    def test_a_matrix_decides_which_letters_pair(self) -> None:
        # BLOSUM62 scores I against L with 2, and against D with -3.
        for device in DEVICES:
            for group, gapped in ((["WLDW", "WIW"], "WI-W"), (["WDLW", "WIW"], "W-IW")):
                _, rows = gbio.poa(group, 1, g=-430, e=-430, matrix="BLOSUM62", device=device)
                self.assertEqual(rows, [group[0], gapped])

    def test_each_group_has_its_own_minimum_coverage(self) -> None:
        groups = [[A, B, A], [A, B, A], [A, B, A, A]]
        cut = "ACGTCGTAC"
        for device in DEVICES:
            by_count = gbio.poa_batch(groups, min_coverage=[3, None, 4], device=device)
            self.assertEqual([r.consensus for r in by_count], [cut, A, cut])
            by_share = gbio.poa_batch(groups, min_coverage_share=0.75, device=device)
            self.assertEqual([r.consensus for r in by_share], [cut, cut, A])

    def test_the_graph_spells_its_sequences_and_outlives_the_result(self) -> None:
        graph = gbio.poa_consensus([[A, B, A]], graph=True)[0].graph
        assert graph is not None
        spelt = ["".join(graph.bases[node] for node in nodes) for _, _, nodes in graph.paths]
        self.assertEqual(spelt, [A, B, A])
        self.assertIn("P\tré\t", graph.gfa(["a", "ré", "c"]))
        self.assertRaises(ValueError, graph.gfa, ["a", "b\nS", "c"])

    def test_bad_input_is_named(self) -> None:
        cases: list[tuple[type[Exception], str, Any, dict[str, Any]]] = [
            (TypeError, "group 1 is a string", [[A], A], {}),
            (TypeError, "group 0, sequence 1 holds int", [[A, 7]], {}),
            (TypeError, "sequence 0 is a tuple", [[(A, A)]], {}),
            (TypeError, "not iterable", [None], {}),
            (TypeError, "must not be None", [[A]], {"match": None}),
            (ValueError, "sequence 1 is not ASCII", [[A, "ACé"]], {}),
            (ValueError, "sequence 0 has a weight", [[gbio.Read(A, weight=-1)]], {}),
            (ValueError, "sequence 1 has a span", [[A, gbio.Read(A, span=(0, 1 << 40))]], {}),
            (ValueError, "qualit", [[A, gbio.Read(A, "II")]], {}),
            (ValueError, "match", [[A]], {"match": 200}),
            (ValueError, "banded", [[A]], {"banded": True, "mode": "local"}),
            (ValueError, "2 entries for 1 windows", [[A]], {"min_coverage": [1, 2]}),
            (ValueError, "min_coverage_share", [[A]], {"min_coverage_share": 50}),
            (ValueError, "mode is 'fast'", [[A]], {"mode": "fast"}),
            (ValueError, "device is 'tpu'", [[A]], {"device": "tpu"}),
            (ValueError, "threads", [[A]], {"threads": -1}),
            (ValueError, "memory_budget", [[A]], {"memory_budget": -1}),
            (TypeError, "memory_budget is 8000.0", [[A]], {"memory_budget": 8e3}),
            (gbio.DeviceError, "GPU", [[A]], {"device": "gpu:99"}),
        ]
        for error, phrase, windows, options in cases:
            with self.subTest(phrase), self.assertRaisesRegex(error, phrase):
                gbio.poa_consensus(windows, **options)

    def test_results_can_be_sent_to_another_process(self) -> None:
        def fields(thing):
            names = [name for name in dir(thing) if not name.startswith("_") and name != "graph"]
            return {n: getattr(thing, n) for n in names if not callable(getattr(thing, n))}

        groups = [[A, B, A, "GTACGTACGT"], [b"AC\xffT"] * 2, ["ACGT" * 25_000] * 2]
        results = gbio.poa_consensus(
            groups, plain=True, graph=True, either_strand=True, device="cpu", memory_budget=1 << 20
        )
        *copies, failed = pickle.loads(pickle.dumps(results))
        for copy, result in zip(copies, results, strict=False):
            self.assertEqual(fields(copy), fields(result))
            for graph in (copy.graph, pickle.loads(pickle.dumps(result.graph))):
                self.assertEqual(fields(graph), fields(result.graph))
        self.assertEqual(copies[0].consensus, A)
        self.assertEqual((failed.ok, failed.bytes_needed), (False, results[2].bytes_needed))
        (plain,) = pickle.loads(pickle.dumps(gbio.poa_consensus([[A]], device="cpu")))
        self.assertIsNone(plain.graph)

    def test_a_group_beyond_the_budget_spoils_no_other(self) -> None:
        long = ["ACGT" * 25_000] * 2
        before, failed, after = gbio.poa_batch(
            [[A], long, [B]], device="cpu", memory_budget=1 << 20
        )
        self.assertEqual((before.consensus, failed.ok, after.consensus), (A, False, B))
        with self.assertRaisesRegex(MemoryError, str(failed.bytes_needed)):
            failed.consensus


class Threads(PythonCase):
    def test_the_gil_is_released(self) -> None:
        # With this interval, another thread runs only where the caller gives up the GIL itself.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        groups = random_groups(20, 1000)
        calls: list[object] = []

        def work() -> None:
            for _ in range(100):
                calls.append(gbio.poa_batch(groups, device="cpu", threads=1))
                if None in calls:
                    return

        worker = threading.Thread(target=work)
        worker.start()
        calls.append(None)
        worker.join()
        self.assertIsNotNone(calls[-1])

    def test_threads_share_a_device(self) -> None:
        groups = random_groups(16, 100)
        for device in DEVICES:
            with ThreadPoolExecutor(4) as pool:
                results = list(pool.map(lambda group: gbio.poa(group, device=device), groups))
            self.assertEqual(results, [pyspoa.poa(group) for group in groups])

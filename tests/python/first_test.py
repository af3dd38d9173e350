"""What every installation must do: real windows, a matmul, and the manual's examples."""

import ast
import doctest
import importlib.metadata
import importlib.resources
import os
import re
import tempfile

import gbio
from python_case import DEVICES, ROOT, PythonCase, np, read_lines, read_windows


class First(PythonCase):
    def test_lambda_gives_the_expected_consensus(self) -> None:
        windows = read_windows(self.data("poa/lambda.fq.gz"))
        expected = read_lines(self.data("poa/lambda.expected.fa.gz"))[1::2]
        for device in DEVICES:
            results = gbio.poa_consensus(windows, device=device)
            self.assertEqual([result.consensus for result in results], expected)
            self.assertEqual({result.on_gpu for result in results}, {device == "gpu"})

    def test_matmul(self) -> None:
        a = np.arange(1.0, 9.0).reshape(2, 2, 2)
        product = gbio.matmul(a, a, np.empty_like(a))
        self.assertEqual(product.ravel().tolist(), [7, 10, 15, 22, 67, 78, 91, 106])

    def test_it_has_its_version_and_types(self) -> None:
        self.assertEqual(gbio.__version__, importlib.metadata.version("gbio"))
        package = importlib.resources.files(gbio)
        self.assertTrue((package / "py.typed").is_file())
        self.assert_declares(ast.parse((package / "_core.pyi").read_text()).body, gbio._core)

    def assert_declares(self, stub: list[ast.stmt], scope: object) -> None:
        names = set()
        for node in stub:
            if isinstance(node, ast.AnnAssign):
                names.add(ast.unparse(node.target))
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add(node.name)
            if isinstance(node, ast.ClassDef):
                self.assert_declares(node.body, getattr(scope, node.name))
        self.assertEqual([name for name in names ^ set(vars(scope)) if name[0] != "_"], [])


class Manual(PythonCase):
    def run_examples(self, with_torch: bool) -> None:
        """Runs the sessions in a folder that has the files they name."""
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)
        os.symlink(self.data("polish/lambda/sample_reads.fastq.gz"), "reads.fq.gz")
        os.symlink(self.data("polish/lambda/sample_overlaps.paf.gz"), "overlaps.paf.gz")
        os.symlink(self.data("polish/lambda/sample_layout.fasta.gz"), "draft.fa.gz")
        runner = doctest.DocTestRunner(verbose=False)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
            for text in re.findall(r"^```pycon\n(.*?)^```", page.read_text(), re.M | re.DOTALL):
                if ("import torch" in text) == with_torch:
                    parser = doctest.DocTestParser()
                    runner.run(parser.get_doctest(text, {"gbio": gbio}, page.name, None, 0))
        self.assertGreater(runner.tries, 0)
        self.assertEqual(runner.failures, 0)

    def test_examples(self) -> None:
        self.run_examples(with_torch=False)

    def test_pytorch_examples(self) -> None:
        self.gpu_library("torch")
        self.run_examples(with_torch=True)

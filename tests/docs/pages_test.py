"""The manual's examples are code that a test runs, and its links and options exist."""

import os
import re
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GBIO = os.environ.get("GBIO", str(ROOT / "build/bin/gbio"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(*languages: str) -> Iterator[tuple[str, str]]:
    for page in PAGES:
        for language, code in BLOCK.findall(page.read_text()):
            if language in languages:
                yield str(page.relative_to(ROOT)), code


def essence(code: str) -> str:
    return re.sub(r"//.*|#include.*|\s", "", code)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


class Pages(unittest.TestCase):
    def test_every_example_is_compiled(self) -> None:
        files = [*ROOT.glob("docs/examples/**/*.*"), *ROOT.glob("tests/docs/*.cpp")]
        sources = [essence(file.read_text()) for file in files]
        for page, code in blocks("cpp", "cmake"):
            # A comment that starts with dots stands for any code.
            parts = re.split(r"// \.\.\..*", code)
            pattern = ".*".join(re.escape(essence(part)) for part in parts)
            with self.subTest(page):
                found = any(re.search(pattern, source) for source in sources)
                self.assertTrue(found, f"not in docs/examples or tests/docs:\n{code}")

    def test_no_example_is_in_a_language_that_nothing_runs(self) -> None:
        self.assertEqual(list(blocks("c", "c++", "cuda", "python", "py", "bash")), [])

    def test_commands_use_options_that_exist(self) -> None:
        for page, code in blocks("sh"):
            commands = re.sub(r"\\\n|#.*", "", code)
            for words, rest in re.findall(r"\bgbio((?: [a-z]+)+)\b([^|&\n]*)", commands):
                with self.subTest(page, command=words):
                    usage = subprocess.check_output([GBIO, *words.split(), "--help"], text=True)
                    self.assertRegex(usage, rf"Usage: .*\b{words.split()[0]}\b")
                    for option in re.findall(r"[ \[](--?[a-z][\w-]*)", rest):
                        self.assertRegex(usage, rf"[ ,]{option}[ ,\n]")

    @unittest.skipIf(b"__asan_init" in Path(GBIO).read_bytes(), "it is slow under AddressSanitizer")
    def test_recipes_that_make_their_own_input_work(self) -> None:
        recipe = re.compile(
            r"^```sh\n((?:printf|gbio simulate \w+ [a-z]).*?)^```\n(?:\n```text\n(.*?)^```)?",
            re.MULTILINE | re.DOTALL,
        )
        environment = {**os.environ, "PATH": f"{Path(GBIO).resolve().parent}:{os.environ['PATH']}"}
        recipes = [(p, *r) for p in ROOT.glob("docs/*.md") for r in recipe.findall(p.read_text())]
        self.assertTrue(recipes)
        for page, code, shown in recipes:
            with self.subTest(page.name), tempfile.TemporaryDirectory() as folder:
                run = subprocess.run(
                    ["bash", "-ec", code],
                    cwd=folder,
                    env=environment,
                    capture_output=True,
                    text=True,
                )
                self.assertEqual(run.returncode, 0, run.stderr)
                self.assertEqual(run.stdout, shown or run.stdout)

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
                target = page.parent / file if file else page
                with self.subTest(page.name, link=file):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_index_has_every_page(self) -> None:
        index = ROOT / "docs/README.md"
        for page in set(ROOT.glob("docs/*.md")) - {index}:
            self.assertIn(f"({page.name})", index.read_text())


if __name__ == "__main__":
    unittest.main()

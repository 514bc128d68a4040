"""How code reaches the workers, and when a job may be resumed."""

import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy
import pytest

import thresh


def test_what_cannot_be_pickled_is_named_before_any_work():
    lock = threading.Lock()

    def helper(n):
        with lock:
            return n

    with pytest.raises(TypeError, match=r"filter at .*test_code.py:\d+: helper uses the variable 'lock', a lock, .*thresh.once"):
        thresh.read_lines("missing").filter(lambda n: helper(n)).write_json("out")
    with open(__file__) as file, pytest.raises(TypeError, match="the variable 'file'"):
        thresh.from_items([(1, 1)]).reduce_by_key(lambda a, b: file.read()).count()


def test_modules_are_shipped_as_source(scripts):
    Path("lib/tools").mkdir(parents=True)
    Path("lib/tools/__init__.py").write_text("def where(n):\n    from tools import late\n    return late.__file__\n")
    Path("lib/tools/late.py").touch()
    Path("lib/later.py").write_text("WORD = 'late'")
    Path("lib/stop.txt").write_text("the")
    source = """
        sys.path.append("lib")
        import tools
        def use(n):
            import later
            return later.WORD, open("stop.txt").read()
        one = thresh.from_items([1])
        assert "/shipped/" in one.map(tools.where).collect(workers=1)[0]
        print(one.map(use).collect(ship=sys.argv[1:]))
    """
    assert scripts.output(source, "lib/later.py", "lib/stop.txt") == "[('late', 'the')]\n"
    assert (
        "No module named 'later'; if that is a module of your own"
        in scripts.run(source.replace("import later", "__import__('later')")).stderr
    )
    assert "'stop.txt'; if that is a file of your own, name it in ship=" in scripts.run(source, "lib/later.py").stderr


def test_a_module_that_only_a_function_imports_is_shipped_and_digested(scripts):
    Path("first.py").write_text("def get():\n    from second import N\n    return N\n")
    source = """
        def use(n):
            import first
            return first.get()
        print(thresh.from_items([1]).map(use).checkpoint("kept", resume=True, overwrite=True).collect())
    """
    for n in (1, 22):
        Path("second.py").write_text(f"N = {n}")
        assert scripts.output(source) == f"[{n}]\n"
    assert "whose code, options or input differ" in scripts.run(source.replace("[1]", "[2]").replace(", overwrite=True", "")).stderr


def test_a_function_sees_the_programs_arguments(scripts):
    source = 'print(thresh.from_items([0]).map(lambda _: sys.argv[1:]).checkpoint("kept", resume=True, overwrite=True).collect())'
    assert scripts.output(source, "a") + scripts.output(source, "b") == "[['a']]\n[['b']]\n"


def test_each_process_has_its_own_caches_and_random_numbers(scripts):
    source = """
        import functools
        from random import random
        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        data = thresh.from_items([80]).map(lambda n: (fibonacci(n), random()))
        first, second = data.collect() + data.collect()
        print(first[0], first[1] == second[1])
    """
    assert scripts.output(source) == "23416728348467685 False\n"


def test_what_is_too_deep_to_digest_counts_as_changed():
    def stored(innermost):
        nested = innermost
        for _ in range(sys.getrecursionlimit() // 3):
            nested = [nested]
        return thresh.from_items([1]).map(lambda n: str(nested).strip("[]")).checkpoint("kept", resume=True, overwrite=True).collect()

    assert stored(1) + stored(2) == ["1", "2"]


@pytest.mark.parametrize("acts_first", [False, True])
def test_a_module_that_was_edited_since_its_import_is_refused(scripts, acts_first):
    Path("helper.py").write_text("def f(n): return 1\n")
    output = scripts.output(f"""
        import importlib, helper
        data = thresh.from_items([0]).map(lambda n: helper.f(n))
        if {acts_first}:
            data.count()
        time.sleep(0.05)
        open("helper.py", "w").write("def f(n): return 22\\n")
        try:
            data.count()
        except RuntimeError as error:
            print(error)
        time.sleep(0.05)
        importlib.reload(helper)
        print(data.collect())
    """)
    assert output.endswith("helper.py has changed since it was imported: start Python again, or use importlib.reload(helper)\n[22]\n")


def test_a_module_that_was_edited_before_thresh_was_imported_is_refused(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("helper.py").write_text("N = 1\n")
    source = "import helper; open('helper.py', 'w').write('N = 2222'); import thresh; thresh.from_items([]).count()"
    assert "has changed since it was imported" in subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr


def test_a_worker_with_other_packages_is_refused(scripts, engine, monkeypatch):
    record = Path("site-packages/Fancy_Lib-1.0.dist-info")
    record.mkdir(parents=True)
    (record / "RECORD").write_text("fancy.py,,\n")
    Path("site-packages/fancy.py").write_text("N = 7")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    source = """
        sys.path.append("site-packages")
        import fancy
        print(thresh.from_items([1]).map(lambda n: fancy.N).collect(flags=["--listen", sys.argv[1], "--token-file=token"]))
    """
    caller = scripts.start(source, address)
    assert "waiting for workers" in caller.stderr.readline()
    worker = [engine, "worker", address, "--token-file=token"]
    upgraded = record.rename("site-packages/Fancy_Lib-2.0.dist-info")
    refused = subprocess.run(worker, capture_output=True, text=True)
    assert refused.returncode == 1 and "it has fancy_lib 2.0, and the caller has fancy_lib 1.0" in refused.stderr
    upgraded.rename(record)
    subprocess.run(worker, check=True)
    assert scripts.finish(caller).stdout == "[7]\n"


def test_a_worker_with_another_python_is_refused(monkeypatch, capsys):
    versions = thresh._environment.versions
    monkeypatch.setattr("thresh._environment.versions", lambda modules: versions(modules) | {"Python": "3.2"})
    with pytest.raises(thresh.JobError):
        thresh.from_items([1]).count(workers=1)
    assert f"it has Python 3.{sys.version_info.minor}, and the caller has Python 3.2" in capsys.readouterr().err


RESUMABLE = """
    import dataclasses, enum, functools, re, typing
    from random import random
    import helper
    STOP = {"the", "a", "an", "of", "to", "in"}
    PATTERN = re.compile("a+")

    class Kind(enum.Enum):
        "Of a token."
        WORD = 1

    @dataclasses.dataclass
    class Word(typing.Generic[typing.TypeVar("T")]):
        text: str
        def size(self):
            return len(self.text) + 0

    @functools.lru_cache(10)
    def is_last(text):
        return text == "last" and random() < 2

    def weigh(text, scale=10):
        if is_last(text) and os.path.exists(GATE):
            raise OSError("not yet")
        return text not in STOP and text not in {"x", "y", "z"} and scale * Word(text).size() + helper.EXTRA + Kind.WORD.value, PATTERN

    GATE = os.path.abspath("gate")
    words = thresh.from_items(["first", "the", {"p", "q", "r"}, "last"]).filter(lambda item: isinstance(item, str))
    print(words.map(weigh).map(lambda pair: pair[0]).write_json("out", resume=True, slots=1, ship=["extra.txt"]).records)
"""


@pytest.fixture
def stopped(scripts):
    """Leave the job failed at its last task."""
    Path("helper.py").write_text("EXTRA = 1\n")
    Path("extra.txt").write_text("one")
    Path("gate").touch()
    assert "not yet" in scripts.run(RESUMABLE).stderr
    Path("gate").unlink()


def test_a_job_is_resumed_though_its_lines_have_moved(scripts, stopped):
    Path("helper.py").write_text("# A comment.\n\nEXTRA = 1\n")
    done = scripts.run("\n\n    # A comment." + RESUMABLE.replace("    def weigh", "\n\n    def weigh"))
    assert "resuming with 3 tasks finished" in done.stderr
    assert [json.loads(line) for part in sorted(Path("out").glob("part-*")) for line in part.read_text().split()] == [52, False, 42]
    again = scripts.run(RESUMABLE)
    assert "had already finished" in again.stderr and again.stdout == done.stdout == "3\n"
    assert "overwrite=True" in scripts.run(RESUMABLE.replace("scale=10", "scale=11")).stderr


def test_a_refusal_to_resume_names_what_has_changed(scripts, stopped):
    for old, new, named in [
        ('"in"}', '"on"}', "the variable STOP has"),
        ("a+", "b+", "the variable PATTERN has"),
        ("scale=10", "scale=11", "the variable scale has"),
        ("scale * Word", "scale + Word", "the function weigh has"),
        ("+ 0", "+ 1", "the class Word, the function size have"),
        ("WORD = 1", "WORD = 2", "the class Kind has"),
        ("a token", "a word", "the class Kind has"),
        ("< 2", "< 3", "the function is_last, the variable is_last have"),
        ("pair[0]", "pair[-2]", "the lambda given to map has"),
        ('"first"', '"other"', "the list given to from_items has"),
        (".map(weigh)", ".map(weigh).filter(bool)", "the function given to filter, the pipeline have"),
    ]:
        assert f"cannot resume: {named} changed" in scripts.run(RESUMABLE.replace(old, new)).stderr
    Path("helper.py").write_text("EXTRA = 22\n")
    Path("extra.txt").write_text("two")
    assert "cannot resume: the module helper.py, the shipped file extra.txt have changed" in scripts.run(RESUMABLE).stderr


def test_a_checkpoint_is_used_again_only_for_the_same_code():
    def stored(weights):
        return thresh.from_items([1]).map(lambda n: float(weights.sum())).checkpoint("kept", resume=True, overwrite=True).collect()

    assert stored(numpy.ones(3)) == [3.0]
    manifest = Path("kept/_SUCCESS").read_text()
    assert stored(numpy.ones(3)) == [3.0] and Path("kept/_SUCCESS").read_text() == manifest
    assert stored(numpy.zeros(3)) == [0.0]


def test_slurm_is_asked_for_pythons_memory_too(capfd):
    thresh.from_items([1]).write_json("out", cluster="slurm", workers=1, slots=2, memory="1GiB", python_memory="2GiB", flags=["--dry-run"])
    assert f"--mem={1024 + 256 + 2 * 2048}M" in capfd.readouterr().out


def test_a_plain_script_is_told_to_ship_a_file_that_it_opens(scripts):
    Path("a.txt").write_text("a")
    Path("b.txt").write_text("b")
    source = """
        import thresh
        thresh.from_items(["b.txt"]).map(lambda name: open(name).read()).collect(ship=["a.txt"])
    """
    assert "'b.txt'; if that is a file of your own, name it in ship=" in scripts.run(source).stderr

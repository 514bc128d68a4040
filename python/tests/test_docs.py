"""The manual's examples, as a script and in a real notebook."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT


def blocks(page):
    found = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / page).read_text())
    assert found
    return found


@pytest.mark.parametrize("page", ["docs/python.md", "docs/recipes.md"])
def test_examples_run_as_a_script(page):
    Path("examples.py").write_text("".join(blocks(page)))
    subprocess.run([sys.executable, "examples.py"], check=True)


def test_readme_counts_visits():
    Path("examples/data").mkdir(parents=True)
    times = {"00:00": "a", "01:20": "a", "00:10": "b", "00:30": "a", "01:01": "a"}
    requests = [json.dumps({"user": user, "ts": f"2026-03-01T{time}:00Z"}) + "\n" for time, user in times.items()]
    Path("examples/data/requests.jsonl").write_text("".join(requests))
    subprocess.run([sys.executable, "-c", *blocks("README.md")], check=True)
    assert Path("visits/part-00000.jsonl").read_text() == '["a",2]\n["b",1]\n'


@pytest.mark.filterwarnings("ignore")  # Jupyter's own
def test_examples_run_in_a_notebook(monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(Path("jupyter").absolute()))
    manager, client = pytest.importorskip("jupyter_client.manager").start_new_kernel()

    def run(cell, on_output=lambda: None):
        shown = []

        def note(message):
            if message["msg_type"] == "stream":
                shown.append(message["content"]["text"])
                on_output()

        return client.execute_interactive(cell, output_hook=note, timeout=120)["content"], "".join(shown)

    try:
        for cell in blocks("docs/python.md"):
            reply, _ = run(cell)
            assert reply["status"] == "ok", reply
        run("def invert(n):\n    print('got', n)\n    return 1 / n")
        reply, shown = run("thresh.from_items([0]).map(invert).collect()")
        assert reply["ename"] == "JobError" and "in invert\n    return 1 / n" in reply["evalue"] and "task 0: got 0" in shown
        reply, _ = run("import time; thresh.from_items([600]).map(lambda n: print(n) or time.sleep(n)).count()", manager.interrupt_kernel)
        assert reply["ename"] == "KeyboardInterrupt"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

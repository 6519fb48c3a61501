"""The programs in `examples/` give right answers."""

import runpy

from support.pages import ROOT


def run(name):
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_demo(capsys):
    names = run("demo.py")
    assert (names["invoice"].company, names["invoice"].company.start) == ("Acme Tools", 20)
    assert names["result"].value.model_dump(mode="json") == {"心情": "开心", "分数": 9}
    assert capsys.readouterr().out.endswith("\n🐈\n")


def test_reasoning():
    result = run("reasoning.py")["result"]
    assert result.reasoning and result.value.animal == "bird"

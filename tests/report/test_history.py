import shlex

from hypothesis import given
from hypothesis import strategies as st

from mstools.cli.details.history import Line, script
from mstools.cli.umbrella import command_named
from tests.shell import MatrixFile
from tests.studies import study


@given(st.text(st.characters(codec="utf-8")), st.permutations(range(4)), st.integers(0, 3))
def test_a_line_keeps_all_but_its_input_and_output(value, order, spelling):
    output = [["-o", "x"], ["-ox"], ["--output=x"], ["-qo", "x"]][spelling]
    parts = [output, ["--param", value], ["in.h5"], ["--seed=3", "-j2"]]
    words = [word for n in order for word in parts[n]]
    spelled = shlex.split(Line.of(shlex.join(["ms-train", *words])).spelled([]))[1:]
    command = command_named("train")
    before, after = (command.make_context("", own, obj=command).params for own in (words, spelled))
    assert after == before | {"source": "-", "output": None}


def test_joined_and_grown_matrices_are_made_again(sh):
    for number in range(3):
        study(4, seed=number).write(sh.folder / f"{number}.csv")
    history = [
        "ms-bin 0.csv -o a.h5",
        "ms-bin --update 0.csv 1.csv -o a.h5",
        "ms-bin 2.csv",
        "ms-label --set site=B",
        "ms-cat a.h5 /dev/fd/63 --origin from",
        "ms-norm - --tic",
    ]
    statements, lacking = script(history, "out.h5", None)
    sh("set -e\n" + "\n".join(statements))
    obs = MatrixFile(sh.folder / "out.h5").obs
    assert obs["file"] == [f"{number}.csv" for number in range(3) for _ in range(12)]
    assert obs["site"] == [""] * 24 + ["B"] * 12 and obs["from"][0].startswith("a")
    assert not lacking


def test_what_the_history_does_not_make_is_named():
    assert script(["ms-bin a", "ms-train --init=pre.h5 -o m.h5"], "m.h5", None)[1] == ["pre.h5"]

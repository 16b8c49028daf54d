import pytest

from torchres import InputError, read_labels


@pytest.mark.parametrize(
    "text",
    [
        "unit,start_s,end_s\na,0.5,1.5\n",
        "Onset (ms);Offset (ms);Neuron\n500;1500;a\n",
        "channel,start,duration,class\na,0.5,1,Burst\n",
        "a,0.5,1.5\n",
    ],
)
def test_every_form_gives_the_same_mark(saved, text):
    assert read_labels(saved(text)).to_numpy().tolist() == [["a", 0.5, 1.5, "burst"]]


def test_labels_that_differ_in_case_are_one_label(saved):
    marks = read_labels(
        saved("unit,start,end,label\na,0,1,Up state\na,2,3,up state\na,4,5,TONIC\n")
    )
    assert marks["label"].tolist() == ["Up state", "Up state", "tonic"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("unit,start,end\na,0.5,1\na,3,2\n", "line 3: a mark needs a start and a later end"),
        ("unit,time\na,0.5\n", "needs the columns"),
        ("unit,start,end,label\na,0.5,1,x\na,2,3,\n", "line 3: the mark has no label"),
        ("unit,start,end,verdict,by\na,0.5,1,tonic,me\n", "'verdict', 'by'"),
    ],
)
def test_a_broken_mark_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(saved(text))


def test_the_marks_own_unit_comes_before_the_recordings(saved):
    marks = read_labels(saved("unit,start_s,end\na,0.5,1500\n"), time_unit="ms")
    assert marks.to_numpy().tolist() == [["a", 0.5, 1.5, "burst"]]

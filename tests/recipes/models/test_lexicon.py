import pytest

from skprim.recipes.models._lexicon import pronounce, read_lexicon

PHONES = ["ah", "ax", "d", "dh", "eh", "iy", "n", "ow", "r", "t"]
TEXT = """;;; a comment
# another
THE  DH AH0
THE(2)  DH IY1
the(3) DH IY0 # the same but for stress
DON'T\tD OW1 N T

READ 0.6 R IY1 D sp
READ [READ] R EH1 D
'N AH1 N
DR. D R
#ONE N
ROUGE R UW1 ZH
NEAT N ZH
NEAT(1) N IY1 T
<unk> sil
"""


def said(transcript, lexicon, phones=PHONES):
    return [
        (word, [" ".join(phones[i] for i in way) for way in ways])
        for word, ways in pronounce(transcript, lexicon, phones)
    ]


@pytest.fixture(params=["utf-8", "utf-8-sig", "utf-16"])
def lexicon(tmp_path, request):
    (tmp_path / "dict").write_text(TEXT, request.param, newline="\r\n")
    return read_lexicon(tmp_path / "dict")


def test_variants_stress_case_and_punctuation(lexicon):
    assert said(
        "\"Don\u2019t read,\" -- the Dr., 'n #one sp <unk> 'neat'\u2014the... ", lexicon
    ) == [
        ("Don\u2019t", ["d ow n t"]),
        ("read", ["r iy d", "r eh d"]),
        ("the", ["dh ax", "dh iy"]),
        ("Dr.", ["d r"]),
        ("'n", ["ah n"]),
        ("#one", ["n"]),
        ("neat", ["n iy t"]),
        ("the", ["dh ax", "dh iy"]),
    ]


@pytest.mark.parametrize(
    ("phones", "expected"),
    [("dh ah", "dh ah"), ("DH AH1 AH0", "DH AH0"), ("DH AH1", "DH AH1"), ("DH AH ax", "DH ax")],
)
def test_stress_is_matched_as_far_as_the_model_marks_it(phones, expected):
    assert said("the", {"THE": "DH AH0"}, phones.split()) == [("the", [expected])]


def test_phones_keep_case_and_symbols_and_lose_pauses():
    assert pronounce("pau s S @ 2 SIL a: sp", None, ["2", "@", "S", "a:", "s"]) == [
        ("s", [[4]]),
        ("S", [[2]]),
        ("@", [[1]]),
        ("2", [[0]]),
        ("a:", [[3]]),
    ]


@pytest.mark.parametrize("value", ["n ow", ["n", "ow"], ["n ow"], [("n", "ow")]])
def test_a_dict_serves_as_a_lexicon(value):
    assert said("no", {"No": value}) == [("no", ["n ow"])]


@pytest.mark.parametrize(
    ("transcript", "message"),
    [
        ("the cat, & the hot-dog cat 42", "lacks 'cat', '&', 'hot', 'dog', '42'"),
        ("rouge", "'rouge' with 'UW1', 'ZH'"),
    ],
)
def test_what_cannot_be_said_is_named(lexicon, transcript, message):
    with pytest.raises(ValueError, match=message):
        said(transcript, lexicon)


def test_bad_lexicons_and_words_without_one(tmp_path):
    for text, message in [(";;; none", "dict: The lexicon is empty"), ("a\n", "'a' no phones")]:
        (tmp_path / "dict").write_text(text)
        with pytest.raises(ValueError, match=message):
            read_lexicon(tmp_path / "dict")
    with pytest.raises(ValueError, match=r"no phone 'the'.*--lexicon"):
        said("the", None)

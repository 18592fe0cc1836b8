import pytest

from doorwave_base.names import clean_name, find_names, name_key, repeated_name

SPELLINGS = [
    "00:1a:2b:03:4d:5e",
    "00-1A-2B-03-4D-5E",
    "00_1a_2b_03_4d_5e",
    "00.1a.2b.03.4d.5e",
    "00 1a 2b 03 4d 5e",
    "001a.2b03.4d5e",
    "001a-2b03-4d5e",
    "001a2b-034d5e",
    "001A2B034D5E",
    "0:1a:2b:3:4d:5e",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_mac_address_matches(spelling):
    assert name_key(spelling) == "001a2b034d5e"
    assert name_key(f"Guest ({spelling})") == "guest (001a2b034d5e)"


def test_case_spaces_and_accents_match_but_punctuation_does_not():
    among = ["Tür 1", "ap-1", "ap1"]
    names = ["TU\u0308R\u00a01", " tür\u202f 1\u200b", "AP1", "AP-1", "ap_1", "Tür1"]
    assert find_names(names, among).tolist() == [0, 0, 2, 1, -1, -1]


def test_a_clean_name_keeps_its_case():
    assert clean_name("\ufeff Lab\u00a0A\n") == "Lab A"


def test_a_repeated_name_is_found_in_any_spelling():
    assert repeated_name(["a", *SPELLINGS]) == SPELLINGS[1]
    assert repeated_name(["a", "b"]) is None

"""How corrections, awards and reposts bear on the notices of their number."""

import json
import random

from mrcrawl.reports.ties import Key, Role, ties_among


def key(url, role=Role.OPENS, day=1, buyer="library", title="lifts", replaced="", **carried):
    return Key(
        url=url,
        host=url[0],
        title=title,
        matter="2027001",
        others=buyer,
        role=role,
        day=f"2027-01-{day:02}",
        first_seen=day,
        changed_at=day,
        pass_number=day,
        gone=False,
        credits=False,
        carried=json.dumps(carried),
        replaced=replaced,
        duplicate_of=None,
    )


def ties(*keys):
    return {tie.url: tie for tie in ties_among(keys)}


def deadline(tie):
    return json.loads(tie.carried).get("deadline", [None])[0]


def test_the_last_correction_counts_in_any_order_and_reaches_the_repost():
    keys = [
        key("a1", deadline="A"),
        key("b1", day=2, deadline="A"),
        key("a2", Role.AMENDS, 3, deadline="B"),
        key("a3", Role.AMENDS, 4, deadline="C"),
        key("b3", Role.AMENDS, 5, deadline="C"),
        key("a4", Role.AMENDS, 6),
    ]
    for seed in range(20):
        random.Random(seed).shuffle(keys)
        found = ties(*keys)
        assert (deadline(found["a1"]), deadline(found["b1"])) == ("C", "C")
        assert {url: tie.duplicate_of for url, tie in found.items() if tie.duplicate_of} == {
            "b1": "a1",
            "b3": "a3",
        }


def test_only_a_correction_that_says_so_moves_a_deadline_back():
    first = [key("a1", deadline="A"), key("a2", Role.AMENDS, 2, deadline="B")]
    repeats = key("a3", Role.AMENDS, 3, deadline="A")
    assert deadline(ties(*first, repeats)["a1"]) == "B"
    assert deadline(ties(*first, repeats._replace(replaced="deadline"))["a1"]) is None


def test_a_tender_that_is_extended_after_its_correction_keeps_its_own_deadline():
    correction = key("a2", Role.AMENDS, 2, deadline="2027-03-10")
    for own, wanted in (("2027-03-20", None), ("2027-03-01", "2027-03-10")):
        edited = key("a1", deadline=own)._replace(changed_at=5)
        assert deadline(ties(edited, correction)["a1"]) == wanted


def test_two_buyers_may_use_one_number():
    found = ties(key("a1"), key("a2", buyer="school"), key("a3", Role.CLOSES, 2, buyer="school"))
    assert (found.keys(), found["a2"].ending) == ({"a2", "a3"}, Role.CLOSES)
    assert not ties(key("a1"), key("a2", buyer="school"), key("a3", Role.CLOSES, 2, buyer=""))
    assert not ties(key("a1"), key("b2", Role.CLOSES, 2, buyer=""))


def test_a_correction_moves_the_lot_that_it_names_or_else_all():
    lots = [key(f"a{n}", title=f"liftslot{n}", deadline="A") for n in (1, 2)]
    found = ties(*lots, key("a3", Role.AMENDS, 2, title="correctionliftslot1", deadline="B"))
    assert (found.keys(), found["a3"].refers_to) == ({"a1", "a3"}, "a1")
    found = ties(*lots, key("a3", Role.AMENDS, 2, deadline="B"))
    assert [deadline(found[url]) for url in ("a1", "a2")] == ["B", "B"]


def test_a_second_try_is_no_repost_and_stays_open():
    found = ties(
        key("a1", deadline="A"), key("a2", Role.WITHDRAWS, 2), key("b3", day=3, deadline="B")
    )
    assert (found["a1"].ending, "b3" in found) == (Role.WITHDRAWS, False)


def test_a_notice_in_two_columns_of_one_site_is_one():
    assert ties(key("a1", deadline="A"), key("a2", deadline="A"))["a2"].duplicate_of == "a1"

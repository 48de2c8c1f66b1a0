"""A few seconds of the soak test, which is enough for its totals; and that its checks can fail."""

import pytest

from harness import embedded
from soak import MIB, Usage, check_totals, find_growth, soak


def test_the_daemon_has_what_was_acknowledged_and_kept(tmp_path):
    ledger = soak(tmp_path, 4)
    profdb, never = embedded(tmp_path), 1 << 63
    assert check_totals(profdb, ledger, never) < len(ledger.acknowledged)

    kept = next(entry for entry in ledger.acknowledged.values() if entry.is_kept)
    kept.costs["main;idle"] += 1
    with pytest.raises(AssertionError, match="totals of release are wrong"):
        check_totals(profdb, ledger, never)
    ledger.acknowledge(ledger.new_entry("release", is_kept=True))
    with pytest.raises(AssertionError, match="is lost"):
        check_totals(profdb, ledger, never)


def test_growth_is_told_from_warming_up():
    usages = [Usage(min(turn, 30) * MIB, 20 + turn // 5, 9, (10 + turn % 7) * MIB, turn * MIB) for turn in range(90)]
    assert find_growth(usages) == ["descriptors", "log"]

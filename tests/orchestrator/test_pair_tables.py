import pytest

from orchestrator.pair_tables import read_kills, read_pairs
from simulators.errors import InputError


@pytest.fixture
def table(tmp_path):
    def write(text, name="pairs.csv"):
        path = tmp_path / name
        path.write_text(text.replace(" / ", "\n") + "\n")
        return path

    return write


def test_a_source_is_paid_once_and_numeric_columns_are_features(table):
    pairs = read_pairs(
        table(
            "Pair;Cost;Source;Source Cost;Relation;Size;source_size;Note"
            " / 01;1,5;s;10;r;3;7;x / b;2;s;;q;4;7;y / c;1;;;r;5;;z"
        )
    )
    assert pairs.ids == ["01", "b", "c"]
    assert pairs.problem.total_cost == 14.5
    assert pairs.problem.relation.tolist() == [0, 1, 0]
    assert [side.tolist() for side in pairs.problem.feature("size")] == [[3, 4, 5], [7, 0]]
    assert pairs.problem.feature_names == ["size"]
    assert "line 2" in str(pairs.unusable["note"])


def test_a_pair_without_follow_ups_may_be_free(table):
    path = table("pair,cost,source,source_cost,follow_ups / a,0,s,5,0 / b,1,s,5,1")
    assert read_pairs(path).problem.total_cost == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pair,cost / a,1 / b,0", "line 3: the cost of 'b' is 0"),
        ("pair,cost / a,-2", "line 2: the cost of 'a' is -2"),
        ("pair,cost,source,source_cost / a,0,s,5", "the cost of 'a' is 0.*follow_ups"),
        ("pair,cost / a,1 / b,1 / a,2", "line 4: duplicate id: the pair 'a' is also on line 2"),
        ("pair,cost / ,1", "line 2: pair: the cell is empty"),
        ("pair,cost / a,soon", "line 2: cost"),
        ("pair,cost / a,1e308 / b,1e308", "line 2: cost: 1e\\+308 is above"),
        ("pair,time / a,1", "no column 'cost'"),
        ("pair,cost,source,source_cost / a,1,s,-1", "source_cost of 'a' is negative"),
        ("pair,cost,source,source_cost / a,1,s,5 / b,1,s,6", "'s' has source_cost 6 here, but 5"),
        ("pair,cost,source,source_cost / a,1,s,5 / b,1,t,", "line 3: the source 't' has no"),
    ],
)
def test_a_wrong_pairs_table_is_named_with_its_line(table, text, message):
    with pytest.raises(InputError, match=f"pairs.csv.*{message}"):
        read_pairs(table(text))


def test_a_kill_listed_twice_counts_once(table):
    pairs = read_pairs(table("pair,cost / a,1 / b,1"))
    known = read_kills(table("pair,mutant / b,m / b,m / a,n", "kills.csv"), pairs)
    kills = zip(known.kills.pair, known.kills.mutant, strict=True)
    assert [(pairs.ids[p], known.mutants[m]) for p, m in kills] == [("a", "n"), ("b", "m")]


def test_a_kill_of_an_unknown_pair_is_named(table):
    pairs = read_pairs(table("pair,cost / a,1"))
    with pytest.raises(InputError, match=r"kills.csv, line 3: the pair 'z' is not in .*pairs.csv"):
        read_kills(table("pair,mutant / a,m / z,m", "kills.csv"), pairs)

import networkx as nx
import numpy as np
import pytest
from typer.testing import CliRunner

from simulators.bots.__main__ import app
from simulators.bots.graph import assemble
from simulators.bots.measures import measure
from simulators.bots.sources import Source
from simulators.bots.synthetic import Recipe, fit, generate


def test_measures_agree_with_networkx():
    graph = generate(Recipe(users=500))
    network = nx.Graph(zip(graph.owners().tolist(), graph.friends.tolist(), strict=True))
    nx.set_node_attributes(network, dict(enumerate(graph.codes[:, 0].tolist())), "age")
    clustering = nx.clustering(network, [user for user, degree in network.degree if degree > 1])
    found = measure(graph)
    assert found.edges == network.number_of_edges()
    assert found.clustering == pytest.approx(np.mean(list(clustering.values())), abs=0.01)
    assert found.assortativity["age"] == pytest.approx(
        nx.attribute_assortativity_coefficient(network, "age")
    )


def test_the_generated_graph_is_heavy_tailed_clustered_and_homophilous():
    found = measure(generate(Recipe()))
    assert found.max_degree > 10 * found.mean_degree
    assert found.clustering > 0.2
    assert min(found.assortativity.values()) > 0.3


def test_a_fit_has_the_real_graphs_statistics(shared_data):
    folder = shared_data / "graphs"
    real = Source(folder / "lastfm_asia_edges.csv", folder / "lastfm_asia_target.csv").graph
    assert (real.users, real.edges) == (7624, 27806)
    wanted, found = measure(real), measure(generate(fit(real), seed=5))
    assert wanted.assortativity["target"] == pytest.approx(0.856, abs=0.001)
    for name in ("edges", "degree_variation", "clustering", "assortativity"):
        assert getattr(found, name) == pytest.approx(getattr(wanted, name), rel=0.1)


@pytest.mark.parametrize(
    "network",
    [nx.path_graph(2), nx.star_graph(30), nx.complete_graph(12), nx.gnm_random_graph(900, 3, 1)],
)
def test_odd_graphs_can_be_fitted(network):
    ids = np.arange(len(network)).astype("S")
    graph = assemble(ids, *np.array(network.edges).T, [("side", ["a", "b"], ids.astype(int) % 2)])
    assert generate(fit(graph)).users == len(network)


def test_the_snapshot_command_reports_the_differences(tmp_path):
    result = CliRunner().invoke(app, ["snapshot", str(tmp_path / "s.parquet"), "--users", "500"])
    assert result.output.splitlines()[1].split() == ["users", "2,000", "500", "-75%"]
    assert "assortativity of age" in result.output
    assert Source(tmp_path / "s.parquet").graph.users == 500

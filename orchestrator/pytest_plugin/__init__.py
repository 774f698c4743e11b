"""What the pytest plugin, `pytest_simorph`, loads once it has found a Suite."""

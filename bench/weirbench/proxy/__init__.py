"""The parts of the proxy suite: its loads, servers, clients and checks."""

"""What the black-box tests share: a way to run a graph, and a capture builder."""

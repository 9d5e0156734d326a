"""The stacks that come with Weir. LayerStack knows each by its name."""

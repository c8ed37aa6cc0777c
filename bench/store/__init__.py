"""The object store: how fast another process gets a large frame, and what survives killed clients."""

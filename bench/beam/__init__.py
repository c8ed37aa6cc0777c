"""nock.beam against Beam's own DataFrame API."""

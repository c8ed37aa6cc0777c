"""nock under a memory limit."""

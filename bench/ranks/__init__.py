"""nock on several MPI ranks: speed, memory and the bytes that they exchange."""

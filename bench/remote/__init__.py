"""TPC-H query 6 from an S3 server on loopback."""

"""Users' functions: what pandas passes to them, and what it makes of their results. `nock._udf` compiles."""

"""HDF5 files as tables of `nock.open`. h5py decodes them."""

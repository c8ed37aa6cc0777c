"""Pipelines for tests. They name the FnApi runner, since Beam's default one would download a program."""

import os
import pickle
import sys
import tempfile
import types
import uuid
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms import core

import nock


class _Options(PipelineOptions):
    """Beam builds a parser for each view that it takes, which is most of the time of adding a transform."""

    def view_as(self, cls):
        if (id(self), cls) not in _views:
            _views[id(self), cls] = self, super().view_as(cls)
        return _views[id(self), cls][1]


def _arguments_of(function, read=core.get_function_args_defaults):
    """Beam reads the signature of every method of a DoFn, several times. That is half of a small pipeline."""
    if not isinstance(function, types.MethodType):
        return read(function)
    if function.__func__ not in _signatures:
        _signatures[function.__func__] = read(function)
    return tuple(map(list, _signatures[function.__func__]))


_views, _signatures = {}, {}
core.get_function_args_defaults = _arguments_of


def pipeline(workers=0, piece_rows=5, parts=3, **runner_options):
    """With `workers`, so many processes run it; otherwise this one does."""
    flags = [f"--experiments=nock_piece_rows={piece_rows}", f"--experiments=nock_parts={parts}"]
    if workers:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        os.environ["NOCK_MIN_ROWS"] = str(nock.options.min_rows)
        flags += ["--direct_running_mode=multi_processing", f"--direct_num_workers={workers}"]
    return beam.Pipeline(FnApiRunner(**runner_options), _Options(flags))


def _save(element, folder):
    Path(folder, uuid.uuid4().hex).write_bytes(pickle.dumps(element))


def elements(*collections):
    """Runs their pipeline. A list of the elements of each, in no order."""
    with tempfile.TemporaryDirectory() as parent:
        folders = [tempfile.mkdtemp(dir=parent) for _ in collections]
        for collection, folder in zip(collections, folders, strict=True):
            collection | folder >> beam.Map(_save, folder)
        collections[0].pipeline.run().wait_until_finish()
        found = [[pickle.loads(path.read_bytes()) for path in Path(one).iterdir()] for one in folders]
    return found[0] if len(found) == 1 else found


def shuffles(of):
    """The GroupByKeys in a pipeline."""
    transforms = of.to_runner_api().components.transforms.values()
    return sum(one.spec.urn == "beam:transform:group_by_key:v1" for one in transforms)

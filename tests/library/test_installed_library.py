"""The C library as its users get it: installed from the extension's build, and used outside the checkout."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
HEADER = (ROOT / "include" / "nock.h").read_text()
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after it is installed, which the package files must not mind."""
    first = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build" / "dev", "--prefix", first)
    return first.rename(first.with_name("moved"))


@pytest.fixture(scope="module")
def library(prefix):
    (found,) = prefix.rglob("libnock.so")
    return found


@pytest.fixture
def flags(library):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    return [
        *run("pkg-config", "--cflags", "--libs", "nock", env=environment).split(),
        f"-Wl,-rpath,{library.parent}",
    ]


@pytest.fixture
def totals(tmp_path):
    """What the example should print, once it and its file are in `tmp_path`."""
    shutil.copytree(ROOT / "examples" / "c", tmp_path, dirs_exist_ok=True)
    rng = np.random.default_rng(0)
    regions = rng.choice(np.array(["north", "süd", "a region with a long name", None]), 40_000)
    sales = pd.DataFrame({"region": regions, "amount": rng.integers(0, 800, 40_000) / 4})
    sales.to_parquet(tmp_path / "sales.parquet", row_group_size=15_000)
    sums = sales[sales["amount"] >= 100].groupby("region")["amount"].sum().sort_values(ascending=False)
    return "".join(f"{region} {total:.2f}\n" for region, total in sums.items())


def test_the_library_exports_the_headers_functions_and_nothing_else(library):
    declared = re.findall(r"^NK_API [^(]*?(\w+)\(", HEADER, re.MULTILINE)
    exported = [line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()]
    assert sorted(exported) == sorted(["NOCK_0", *(f"{name}@@NOCK_0" for name in declared)])
    assert len(declared) > 30 and all(name.startswith("nk_") for name in declared)
    linking = run("readelf", "-d", library)
    assert "[libnock.so.0]" in linking and "python" not in linking


def test_the_header_has_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f'#define NK_VERSION "{version}"' in HEADER


def test_the_example_builds_with_pkg_config_and_is_clean_under_valgrind(flags, totals, tmp_path):
    assert len((tmp_path / "group_sales.c").read_text().splitlines()) < 60
    run("cc", "-std=c99", *STRICT, "group_sales.c", *flags, "-o", "group_sales", cwd=tmp_path)
    valgrind = ["valgrind", "--quiet", "--leak-check=full", "--error-exitcode=9"]
    assert run(*valgrind, "./group_sales", "sales.parquet", cwd=tmp_path) == totals
    failure = subprocess.run(
        ["./group_sales", "absent.parquet"], cwd=tmp_path, capture_output=True, text=True
    )
    assert failure.returncode == 1 and "absent.parquet" in failure.stderr


def test_the_example_builds_with_find_package(prefix, totals, tmp_path):
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run("build/group_sales", cwd=tmp_path) == totals


def test_the_example_builds_as_cpp(flags, totals, tmp_path):
    run("c++", "-std=c++11", *STRICT, "-x", "c++", "group_sales.c", "-x", "none", *flags, cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path) == totals


def test_the_manuals_program_prints_what_the_manual_says(flags, tmp_path):
    page = (ROOT / "docs" / "c-api.md").read_text()
    program, printed = re.search(r"```c\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
    (tmp_path / "manual.c").write_text(program)
    run("cc", "-std=c11", *STRICT, "manual.c", *flags, "-lm", cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path) == printed

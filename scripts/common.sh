# Set-up that the scripts share; source it from bash. Each step skips what is already there.
# PYTHON names the interpreter that .venv is made from (default: python3).
# shellcheck shell=bash

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

build_packages=(
    gcc libc6-dev pkg-config ccache python3 python3-dev python3-venv
    libbrotli-dev libdeflate-dev liblz4-dev libpcre2-dev libsleef-dev libsnappy-dev libxxhash-dev
    libbz2-dev liblzma-dev libminizip-dev libzstd-dev zlib1g-dev
    libpg-query-dev libprotobuf-c-dev libutf8proc-dev
)

export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1
# With paths made relative, builds of the same sources in different folders share their objects.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

# What to run sanitized programs under: they can fail at start-up with newer kernels' wider address randomisation.
fixed_addresses=(setarch "$(uname -m)" --addr-no-randomize)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()

step() {
    printf '\n== %s\n' "$*" >&2
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# need_packages PACKAGE...: install the Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "note: no apt-get here; assuming that you have installed the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "sudo is missing. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    step "Installing system packages: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || echo "note: apt-get update failed; trying the lists at hand" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" </dev/null
}

# need_groups GROUP...: make and enter .venv, with these dependency groups of pyproject.toml in it.
need_groups() {
    local python=${PYTHON:-python3} group options=()
    if ! "$venv/bin/pip" --version &>/dev/null; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            fail "nock needs Python 3.11 or newer; name one with PYTHON=/path/to/python"
        "$python" -m venv --clear "$venv"
    fi
    export PATH=$venv/bin:$PATH VIRTUAL_ENV=$venv
    step "Checking Python packages: $*"
    for group; do
        options+=(--group "$root/pyproject.toml:$group")
    done
    pip install --quiet 'pip>=25.1' # the first to know dependency groups
    pip install --quiet "${options[@]}"
}

# PostgreSQL's programs, unpacked in build/postgres: installing the package would also make and start a service.
need_postgres() {
    local folder=$root/build/postgres package libraries as_root=()
    compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null && return
    if [[ -z $(apt-cache depends postgresql 2>/dev/null) ]]; then
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
    fi
    package=$(apt-cache depends postgresql | awk '$1 == "Depends:" && $2 ~ /^postgresql-[0-9]+$/ { print $2 }')
    # LLVM is only for its compiler of queries.
    mapfile -t libraries < <(apt-cache depends "$package" | awk '$1 == "Depends:" && $2 ~ /^lib/ && $2 !~ /llvm/ { print $2 }')
    need_packages tzdata "${libraries[@]}"
    [[ -d $folder ]] && return
    step "Unpacking $package"
    rm -rf "$folder.new"
    mkdir -p "$folder.new"
    (cd "$folder.new" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb .)
    rm -rf "$folder.new"/*.deb "$folder.new"/usr/lib/postgresql/*/lib/bitcode "$folder.new"/usr/share/{doc,locale}
    mv "$folder.new" "$folder"
}

# An S3 client and a server for it, in build/s3. Each is marked as whole only once it is.
need_s3() {
    local folder=$root/build/s3 server=minio-server=2025.01.20.14.49.07 pins installer
    pins=$(grep '^s3 = .*==' "$root/pyproject.toml"; python --version)
    if [[ $(cat "$folder/python/.pins" 2>/dev/null) != "$pins" ]]; then
        step "Installing the S3 client"
        rm -rf "$folder/python"
        pip install --quiet --no-warn-conflicts --target "$folder/python" --group "$root/pyproject.toml:s3"
        echo "$pins" >"$folder/python/.pins"
    fi
    [[ $(cat "$folder/server/.pins" 2>/dev/null) != "$server" ]] || return 0
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "note: the S3 server comes from conda-forge; without micromamba, what needs it is skipped" >&2
        return
    fi
    step "Installing the S3 server"
    for _ in 1 2 3; do
        rm -rf "$folder/server"
        if "$installer" create --yes --quiet --prefix "$folder/server" --override-channels \
            --channel conda-forge "$server" </dev/null; then
            echo "$server" >"$folder/server/.pins"
            return
        fi
    done
    fail "$server could not be installed from conda-forge"
}

# need_beam GROUP...: each of these dependency groups in a folder of its own under build. Put that first on
# PYTHONPATH, since it has a pyarrow of its own.
need_beam() {
    local group folder pins
    for group; do
        folder=$root/build/$group
        pins=$(grep "^$group = .*==" "$root/pyproject.toml"; python --version)
        [[ $(cat "$folder/.pins" 2>/dev/null) != "$pins" ]] || continue
        step "Installing $group"
        rm -rf "$folder"
        pip install --quiet --no-warn-conflicts --target "$folder" --group "$root/pyproject.toml:$group"
        echo "$pins" >"$folder/.pins"
    done
}

# need_mpi GROUP...: each of these dependency groups in a folder of its own under build/mpi.
need_mpi() {
    local group folder pins
    for group; do
        folder=$root/build/mpi/$group
        pins=$(grep "^$group = .*==" "$root/pyproject.toml"; python --version)
        [[ $(cat "$folder/.pins" 2>/dev/null) != "$pins" ]] || continue
        step "Installing $group"
        rm -rf "$folder"
        pip install --quiet --no-compile --no-deps --ignore-installed --prefix "$folder" \
            --group "$root/pyproject.toml:$group"
        echo "$pins" >"$folder/.pins"
    done
}

# The compiler and the libraries.
prepare_build() {
    need_packages "${build_packages[@]}"
    if command -v ccache >/dev/null; then
        export CMAKE_C_COMPILER_LAUNCHER=ccache
    fi
}

# Build the checkout and install it in .venv. The build folder is kept, so a second run is quick.
install_nock() {
    step "Building and installing nock"
    pip install --quiet --no-build-isolation --no-deps "$root"
}

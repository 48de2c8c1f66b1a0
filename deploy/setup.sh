# shellcheck shell=bash
# What deploy/demo, tests/run, tests/bench/run and .ci/run share. Source it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/profdb-dev

# packages_of JOB: prints that job's packages, one a line.
packages_of() {
    awk -v job="$1" '$1 == job { for (i = 2; i <= NF; i++) print $i }' "$ROOT/deploy/packages.txt"
}

# install_packages JOB...: installs what those jobs need and the machine lacks.
install_packages() {
    local job package missing=() as_root=()
    for job in "$@"; do
        while read -r package; do
            dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
        done < <(packages_of "$job")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt; going on as if it had the packages of deploy/packages.txt." >&2
        return 0
    fi
    echo "Installing: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER TARGET [CMAKE_OPTION...]
build() {
    local folder=$ROOT/$1 target=$2 generator=()
    shift 2
    [[ -e $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S "$ROOT" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
    if [[ -t 1 ]]; then
        cmake --build "$folder" --target "$target" --parallel "$(nproc)"
    else
        cmake --build "$folder" --target "$target" --parallel "$(nproc)" | { grep -v '^\[[0-9]*/[0-9]*\]' || true; }
    fi
}

# conda_prefix PACKAGE: prints the folder of a peer from conda-forge. Fails if that takes micromamba and there is none.
conda_prefix() {
    local prefix=$CACHE/${1/=/-}
    if [[ ! -d $prefix/bin ]]; then
        command -v micromamba >/dev/null || return 1
        echo "Installing $1 from conda-forge into $prefix" >&2
        micromamba create -y -q -p "$prefix" -c conda-forge "$1" >/dev/null || return 1
    fi
    echo "$prefix"
}

# The reference for pprof's reports, and the benchmark's peer.
use_go() {
    local prefix
    export CGO_ENABLED=0
    command -v go >/dev/null || { prefix=$(conda_prefix go=1.26.3) && PATH=$PATH:$prefix/bin; }
}

# The last OpenJDK that comes with the Graal compiler.
use_jdk11() {
    PROFDB_JDK11=${PROFDB_JDK11:-$(conda_prefix openjdk=11)} && export PROFDB_JDK11
}

# What the scripts share. Source it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
build_packages=(g++ cmake ninja-build ccache zlib1g-dev libhwy-dev libfmt-dev nlohmann-json3-dev tao-pegtl-dev
                libcli11-dev libtomlplusplus-dev)
test_packages=(git libgtest-dev libgmock-dev libopenmpi-dev openmpi-bin python3-dev python3-venv)

# Several builds of the same sources share one cache.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=/ CCACHE_NOHASHDIR=1

# Standard output is left to the command's data.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so install these yourself if the build asks for them: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# make_venv [REQUIREMENTS]...
make_venv() {
  [[ -x $venv/bin/python ]] || python3 -m venv "$venv"
  local requirements
  for requirements in "$root/python/requirements-dev.txt" "$@"; do
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
  done
}

# Shows a command's output only if it fails.
quietly() {
  local log
  log=$("$@" 2>&1) || { echo "$log" >&2; return 1; }
}

# build FOLDER [CMAKE OPTION]...
build() {
  quietly cmake -S "$root" -B "$1" -G Ninja "${@:2}"
  cmake --build "$1" >&2
}

build_with_tests() {
  build "$root/build" -DBUILD_TESTING=ON -DJOSTLE_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
}

# What the scripts share. Source it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
build_packages=(g++ ninja-build ccache zlib1g-dev libhwy-dev libfmt-dev nlohmann-json3-dev tao-pegtl-dev
                libcli11-dev libtomlplusplus-dev libxbyak-dev libcsv-dev)
test_packages=(git libgtest-dev libgmock-dev libopenmpi-dev openmpi-bin python3-dev python3-venv)

# Several builds of the same sources share one cache.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache CCACHE_NOHASHDIR=1
export CCACHE_SLOPPINESS=pch_defines,time_macros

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

# in_new_debian COMMAND
# Runs it in the last commit, on a minimal Debian testing, which has GCC 16. CMake is this machine's own, since
# Debian's is too old. It needs root or sudo.
in_new_debian() (
  install_packages debootstrap debian-archive-keyring git
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  system=$(mktemp -d)
  trap '"${as_root[@]}" rm -rf --one-file-system "$system"' EXIT
  chmod 755 "$system"
  # An older debootstrap has no script of that name, and every release uses that of sid.
  quietly "${as_root[@]}" debootstrap --variant=minbase forky "$system" "" sid
  "${as_root[@]}" cp /etc/hosts "$system/etc/hosts"
  "${as_root[@]}" cp -a "$(dirname "$(realpath "$(command -v cmake)")")/.." "$system/opt/cmake"
  git -C "$root" archive --prefix=jostle/ HEAD | "${as_root[@]}" tar -x -C "$system"
  "${as_root[@]}" chroot "$system" env -i HOME=/root PATH=/opt/cmake/bin:/usr/sbin:/usr/bin bash -ec "cd /jostle; $1"
)

# Shows a command's output only if it fails.
quietly() {
  local log
  log=$("$@" 2>&1) || { echo "$log" >&2; return 1; }
}

# The architectures of the cards in this machine, each as the newest that nvcc knows and the card can run.
architectures_present() {
  command -v nvcc >/dev/null || return 0
  local card
  for card in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -E '^[0-9]+\.[0-9]$' | tr -d .); do
    nvcc --list-gpu-arch | tr -dc '0-9\n' | sort -n | awk -v card="$card" '$1 <= card' | tail -n 1
  done | sort -nu | paste -sd ';'
}

# configure FOLDER [CMAKE OPTION]...
# Without options it leaves a sound folder alone, and gives a new one no tests.
# CMake remembers what it found and failed to find. So it starts afresh when the tools or the cards have changed, and
# after any failure, which removes the record that is compared here.
configure() {
  local architectures=${CUDAARCHS:-$(architectures_present)} fresh=()
  local machine="$(command -v nvcc mpicxx || true) ${CXX:-} $architectures"
  [[ -f $1/configured-for && $(<"$1/configured-for") == "$machine" ]] || fresh=(--fresh)
  ((${#fresh[@]} > 0 || $# > 1)) || return 0
  (($# > 1)) || set -- "$1" -DBUILD_TESTING=OFF
  rm -f "$1/configured-for"
  quietly cmake "${fresh[@]}" -S "$root" -B "$1" -G Ninja ${architectures:+"-DCMAKE_CUDA_ARCHITECTURES=$architectures"} "${@:2}" || return
  echo "$machine" >"$1/configured-for"
}

# compile FOLDER [TARGET]...
compile() {
  # The files that join each folder's sources lie in the build folder. Named from there, they are the same to ccache
  # in all build folders of one depth.
  local -x CCACHE_BASEDIR
  CCACHE_BASEDIR=$(realpath "$1")
  # The steps show as they run, and a build with nothing to do is silent.
  NINJA_STATUS='[%f/%t] ' cmake --build "$1" ${2:+--target "${@:2}"} | sed -uE '/^ninja: no work|Re-checking globbed/d' >&2 ||
    { rm -f "$1/configured-for"; return 1; }
}

# build FOLDER [CMAKE OPTION]...
build() { configure "$@" && compile "$1"; }

build_with_tests() {
  build "$root/build" -DBUILD_TESTING=ON -DJOSTLE_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
}

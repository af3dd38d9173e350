#!/usr/bin/env bash
# ./dev matrix: builds and installs gbio with each toolkit and host compiler, and tries the results.
# Arguments choose among the cases. docs/contributing.md describes them.
set -euo pipefail
cd "$(dirname "$0")/../.."

cases=({cpu,cuda12,cuda13}-{gcc,clang} old-cpu aarch64 git wheel-3.11 wheel-3.12)
declare -A compilers=([gcc]=g++ [clang]=clang++)
declare -A toolkits=(
  [cuda12]=${GBIO_CUDA12:-/usr/local/cuda-12} [cuda13]=${GBIO_CUDA13:-/usr/local/cuda-13})

package_tests() { python3 -B -m unittest discover -v -s tests/package -p '*_test.py' -k "$1"; }

# build_and_install TOOLKIT COMPILER
build_and_install() {
  local compiler=${compilers[$2]} options=(-DGBIO_CUDA=OFF)
  if [[ $1 != cpu ]]; then
    local nvcc=${toolkits[$1]}/bin/nvcc
    if [[ $("$nvcc" --version) != *"release ${1#cuda}."* ]]; then
      echo "Set GBIO_${1^^} to the folder of a CUDA ${1#cuda} toolkit." >&2
      return 1
    fi
    options=(-DGBIO_CUDA=ON "-DCMAKE_CUDA_COMPILER=$nvcc" "-DCMAKE_CUDA_HOST_COMPILER=$compiler")
  fi
  export GBIO_BUILD=build-$1-$2
  cmake --preset default --log-level=WARNING -B "$GBIO_BUILD" "-DCMAKE_CXX_COMPILER=$compiler" \
    -DGBIO_BUILD_TESTS=OFF -DGBIO_BUILD_BENCHMARKS=OFF -DGBIO_WARNINGS_AS_ERRORS=ON "${options[@]}"
  cmake --build "$GBIO_BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- -k 0
  package_tests .Installed.
}

# QEMU's qemu64 without SSE3 is the first x86-64 processor.
run_on_old_cpu() {
  local gbio=build-cpu-gcc/bin/gbio data=build-cpu-gcc/old-cpu
  build_and_install cpu gcc
  "$gbio" simulate genome "$data" --length 2k --read-length 1k --coverage 10
  local polish=("$gbio" polish "$data"/{reads.fq,overlaps.paf,draft.fa})
  "${polish[@]}" -o "$data/native.fa"
  qemu-x86_64 -cpu qemu64,-pni,-cx16,-lahf-lm "${polish[@]}" -o "$data/emulated.fa"
  cmp "$data/native.fa" "$data/emulated.fa"
}

# Unpacks Debian's arm64 packages below the folder $1, and leaves the system's own alone.
unpack_arm64() {
  local root=$1 file
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$root/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$root/apt")
  mkdir -p "$root"/apt/{lists,archives}/partial
  "${apt[@]}" update
  "${apt[@]}" install --download-only -y --no-install-recommends "${@:2}"
  # The cross compiler has the C library's headers too, and two revisions of them do not mix.
  rm "$root"/apt/archives/libc6-dev_*.deb
  for file in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$file" "$root"; done
  find "$root" -type l -lname '/*' | while read -r file; do
    ln -sfnr "$root$(readlink "$file")" "$file"
  done
}

# Cross-compiles the command and the emulator, and runs them under QEMU.
run_on_aarch64() {
  local build=$PWD/build-aarch64
  local root=$build/root data=$build/data
  # shellcheck disable=SC2086
  unpack_arm64 "$root" libstdc++6 $GBIO_LIBRARY_PACKAGES
  export QEMU_LD_PREFIX=$root PKG_CONFIG_SYSROOT_DIR=$root
  export PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig
  cmake --preset cpu --log-level=WARNING -B "$build" -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    "-DCMAKE_SYSROOT=$root" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
    -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG -Wno-psabi' -DCMAKE_UNITY_BUILD=ON \
    -DGBIO_JOIN_TESTS=ON -DGBIO_BUILD_BENCHMARKS=OFF -DGBIO_INSTALL=OFF -DGBIO_MPI=OFF
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target gbio_cli align_emulated_test -- -k 0
  qemu-aarch64 "$build/bin/align_emulated_test" --gtest_brief=1 --gtest_filter='*/gpu*'
  local gbio=(qemu-aarch64 "$build/bin/gbio") files=("$data"/{reads.fq,overlaps.paf,draft.fa})
  "${gbio[@]}" simulate genome "$data" --length 3k --read-length 1500 --coverage 10
  "${gbio[@]}" polish "${files[@]}" -o "$data/polished.fa"
  racon "${files[@]}" 2>/dev/null | cmp - "$data/polished.fa"
}

run_case() {
  case $1 in
    old-cpu) run_on_old_cpu ;;
    aarch64) run_on_aarch64 ;;
    git) GBIO_FETCH_CUDA=ON package_tests .Fetched. ;;
    wheel-*) PYTHON=python${1#wheel-} ./dev wheel ;;
    *) build_and_install "${1%-*}" "${1#*-}" ;;
  esac
}

(($#)) || set -- "${cases[@]}"
for name; do
  if [[ " ${cases[*]} " != *" $name "* ]]; then
    echo "$name is not one of: ${cases[*]}" >&2
    exit 1
  fi
done

# A case that fails ends its own subshell alone.
set +e
verdicts=()
for name; do
  printf '\n== %s\n' "$name"
  (set -e && run_case "$name")
  status=$?
  verdicts+=("$name $( ((status == 0)) && echo passed || echo FAILED)")
done
printf '%s\n' "" "${verdicts[@]}"
[[ ${verdicts[*]} != *FAILED* ]]

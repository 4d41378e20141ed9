# shellcheck shell=bash
# Installs packages and brings a build up to date. contrib/run, test, bench and package source it.
# Everything here writes to standard error and leaves standard input alone.

top=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Ubuntu has bpftool and perf in a package for each kernel, behind wrappers that insist on the
# running kernel's. Those of any kernel will do here.
# shellcheck disable=SC1091
if [[ $(. /etc/os-release && echo "$ID ${ID_LIKE:-}") == *ubuntu* ]]; then
    bpftool_package=linux-tools-generic perf_package=linux-tools-generic
else
    bpftool_package=bpftool perf_package=linux-perf
fi
find_kernel_tools() {
    local tool
    for tool in /usr/lib/linux-tools/*/bpftool; do
        [ ! -x "$tool" ] || PATH=${tool%/*}:$PATH
    done
}
find_kernel_tools

# PACKAGE=COMMAND is satisfied by that command, wherever it came from.
# shellcheck disable=SC2034 # The scripts that source this file use them.
{
    build_packages=(gcc libc6-dev meson ninja-build pkg-config clang "$bpftool_package" python3
        libbpf-dev libcap-dev libcmocka-dev libdw-dev libelf-dev libevent-dev libiberty-dev
        libjson-c-dev liblzma-dev libncurses-dev libpcre2-dev libseccomp-dev libsystemd-dev
        libunwind-dev libxxhash-dev libzstd-dev libzydis-dev libdeflate-dev libdebuginfod-dev
        uthash-dev xz-utils)
    test_packages=(g++ gcc-multilib binutils binutils-gold=ld.gold lld mold libc6-dbg python3-pytest python3-pytest-xdist
        python3-jsonschema "$perf_package" strace rt-tests jq socat tmux zstd procps util-linux
        systemtap-sdt-dev musl-tools dwz bash-completion man-db valgrind gdb llvm=llvm-dwp)
    runtime_packages=(nodejs=node npm=npm default-jdk-headless=javac golang-go=go rustc=rustc gdc gfortran luajit
        libboost-context-dev libpython3-dev postgresql)
    ci_packages=(clang-format clang-tidy libclang-rt-dev shellcheck flake8 mypy chromium=chromium
        chromium-driver=chromedriver firefox-esr=firefox-esr python3-websocket
        systemd qemu-system-x86 mmdebstrap busybox-static cpio e2fsprogs dpkg-dev git ca-certificates)
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
        return
    fi
    local missing=() as_root=() package installed
    installed=$(dpkg-query -W -f='${db:Status-Status}:${Package}:\n' "${@%=*}" 2>/dev/null || true)
    for package in "$@"; do
        [[ $'\n'$installed == *$'\n'"installed:${package%=*}:"* ]] && continue
        [[ $package == *=* ]] && command -v "${package#*=}" >/dev/null && continue
        missing+=("${package%=*}")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    if [ ${#as_root[@]} -gt 0 ] && ! command -v sudo >/dev/null; then
        echo "Have root run: apt-get install --no-install-recommends ${missing[*]}" >&2
        return 1
    fi
    echo "Installing ${missing[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    # One unreachable source should not stop packages that the others have.
    "${apt[@]}" update </dev/null >&2 || true
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}" && find_kernel_tools
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" </dev/null 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# Usage: configure FOLDER [MESON_OPTION...]
configure() {
    [ -f "$1/build.ninja" ] && return
    echo "Building in $1" >&2
    quietly meson setup "${@:2}" "$1" "$top"
}

# Usage: build FOLDER [TARGET...]. Two scripts that start together take turns.
build() {
    quietly flock "$1" ninja -C "$@"
}

build_programs() {
    install_packages "${build_packages[@]}"
    configure "$top/build"
    build "$top/build" client/kperfctl daemon/kperfd{,-capturer,-worker,-archiver,-reader,-inspector}
}

# shellcheck shell=bash
# Reaches any of Debian's suites through the archive that the machine's apt uses, and leaves the
# machine's own package lists alone. The scripts beside this one source it.

shopt -s inherit_errexit
PATH=$PATH:/usr/sbin:/sbin
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kperfd
mkdir -p "$cache"

# Usage: debian_sources SUITE. Prints the lines of a sources.list.
debian_sources() {
    local known archive release=${1%-backports}
    # shellcheck disable=SC2016 # apt expands these.
    known=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' \
        'Created-By: Packages' 'Origin: Debian' 'Component: main')
    archive=$(awk '$2 !~ /-/ { print $1; exit }' <<<"$known")
    if [ -z "$archive" ]; then
        echo "apt knows none of Debian's archives; on Debian, run apt-get update" >&2
        return 1
    fi
    echo "deb $archive $release main"
    awk -v suite="$release-security" '$2 ~ /-security$/ { print "deb", $1, suite, "main"; exit }' \
        <<<"$known"
    [ "$1" = "$release" ] || echo "deb $archive $1 main"
}

# Usage: use_suite SUITE. Sets the options in $apt, and fetches the lists if they are an hour old.
use_suite() {
    local suite=$1 state=$cache/apt-$1
    mkdir -p "$state"/{lists/partial,cache}
    exec 8>"$state/lock"
    flock 8
    debian_sources "$suite" >"$state/sources.list"
    apt=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state/cache"
        -o Dir::Cache::pkgcache=packages.bin -o APT::Sandbox::User=root)
    [[ $suite != *-backports ]] || apt+=(-t "$suite")
    if [ -z "$(find "$state" -maxdepth 1 -name updated -mmin -60)" ]; then
        apt-get "${apt[@]}" update >&2
        touch "$state/updated"
    fi
}

# Usage: unpack FOLDER PACKAGE..., after use_suite and within cached.
unpack() {
    local package
    (cd "$work" && apt-get "${apt[@]}" download "${@:2}")
    for package in "$work"/*.deb; do
        dpkg-deb -x "$package" "$1"
    done
}

# Usage: make_root SUITE FOLDER PACKAGE...
make_root() {
    local options=() name value sources
    for name in Acquire::Check-Valid-Until Acquire::Check-Date Acquire::http::Proxy; do
        value=$(apt-config dump --format '%v%n' "$name" | head -n 1)
        [ -z "$value" ] || options+=("--aptopt=$name \"$value\"")
    done
    sources=$(debian_sources "$1")
    mmdebstrap --quiet --variant=essential --include="${*:3}" "${options[@]}" \
        --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='force-unsafe-io' \
        "$1" "$2" - <<<"$sources"
}

# Usage: cached NAME COMMAND. Prints the folder NAME of the cache. If that is missing, COMMAND first
# fills $work/result, which takes its place.
cached() (
    exec 9>"$cache/$1.lock"
    flock 9
    if [ ! -d "$cache/$1" ]; then
        echo "Making $cache/$1" >&2
        work=$(mktemp -d "$cache/partial-XXXXXX")
        trap 'rm -rf --one-file-system "$work"' EXIT
        chmod 755 "$work"
        mkdir "$work/result"
        "$2" >&2
        mv "$work/result" "$cache/$1"
    fi
    echo "$cache/$1"
)

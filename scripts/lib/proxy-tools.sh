# shellcheck shell=bash
# Installs the proxy tests' programs that Debian lacks, each into a folder of build/tools. A program
# whose installer (go, npm or micromamba) is missing is left out, and its tests are then skipped.

need_proxy_tools() {
    need_tool h2spec 2.2.1 go install_h2spec
    need_tool http-cache-tests 0.4.5 npm install_cache_tests
    # Debian 12's rclone is too old to serve S3.
    need_tool rclone 1.73.3 micromamba install_rclone
}

# need_tool NAME VERSION INSTALLER FUNCTION: calls FUNCTION VERSION in the tool's emptied folder,
# unless that version is already there.
need_tool() {
    if command -v "$3" >/dev/null; then
        exclusively "${root:?}/build/tools" update_tool "$@" || die "could not install $1 $2"
    fi
}

update_tool() {
    local home=$root/build/tools/$1 version=$2
    [[ $(cat "$home/version" 2>/dev/null) != "$version" ]] || return 0
    say "installing $1 $version into ${home#"$root"/}"
    rm -rf "$home" && mkdir "$home" && cd "$home" && "$4" "$version" && echo "$version" >version
}

# The versions that are built are those in h2spec/go.mod.
install_h2spec() {
    cp "$root"/scripts/lib/h2spec/go.{mod,sum} . &&
        CGO_ENABLED=0 go build -buildvcs=false github.com/summerwind/h2spec/cmd/h2spec
}

# The package is only unpacked, because it depends on a whole copy of npm that it never imports.
install_cache_tests() {
    npm install --silent --ignore-scripts --no-audit --no-fund --prefix . node-fetch@2.7.0 &&
        npm pack --silent "http-cache-tests@$1" >/dev/null &&
        tar --extract --no-same-owner --file "http-cache-tests-$1.tgz"
}

install_rclone() {
    micromamba create --quiet --yes --no-deps --prefix "$PWD/prefix" \
        --override-channels --channel conda-forge "rclone=$1"
}

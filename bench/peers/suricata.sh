# shellcheck shell=bash
# Puts Suricata 7 on PATH. Installing Debian's package would start its service and need a new apt
# source, so it is unpacked under build/ instead, with the libraries that the machine lacks.

need_suricata() {
    local home=${root:?}/build/bench/suricata
    [[ $(suricata -V 2>/dev/null) == *'version 7.'* ]] && return
    [[ -d $home/root ]] || exclusively "$home" unpack_suricata "$home" ||
        die "could not get Suricata 7 from Debian; put it on PATH and run this again"
    PATH=$home/root/usr/bin:$PATH
    local libraries=lib/$HOSTTYPE-linux-gnu
    export LD_LIBRARY_PATH=$home/root/usr/$libraries:$home/root/$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

unpack_suricata() {
    local home=$1 mirror suite package release suites
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    suites=("$release")
    [[ $release != bookworm ]] || suites+=(bookworm-backports) # Debian 12 itself has Suricata 6
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        "Release: $release" 'Component: main' | sed -n 1p)
    [[ -n $mirror ]] || return

    say "unpacking Suricata 7 into ${home#"$root"/}"
    mkdir -p "$home"/{lists/partial,archives/partial,sources.list.d} || return
    for suite in "${suites[@]}"; do
        echo "deb $mirror $suite main"
    done >"$home/sources.list"
    local apt=(apt-get -qq -o Debug::NoLocking=true -o Dir::Cache="$home"
        -o Dir::State::Lists="$home/lists" -o Dir::Etc::SourceList="$home/sources.list"
        -o Dir::Etc::SourceParts="$home/sources.list.d")
    "${apt[@]}" update || return
    "${apt[@]}" install --download-only --reinstall --no-install-recommends \
        "suricata/${suites[-1]}" || return
    for package in "$home"/archives/*.deb; do
        dpkg-deb --extract "$package" "$home/unpacking" || return
    done
    mv "$home/unpacking" "$home/root"
}

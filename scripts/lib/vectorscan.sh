# shellcheck shell=bash
# Runs programs on Vectorscan, the fork of Hyperscan that Debian has for other processors. Its package
# conflicts with Hyperscan's, so it is unpacked under build/ instead of being installed. The two have
# one binary interface, so nothing is built again.

# with_vectorscan PROGRAM COMMAND...: runs the command with Vectorscan first on the library path. It
# stops the script unless the dynamic loader then really gives that library to the program.
with_vectorscan() {
    local home=${root:?}/build/vectorscan program=$1
    shift
    [[ -d $home/root ]] || exclusively "$home" unpack_vectorscan "$home" ||
        die "could not get Debian's libvectorscan5; run apt-get update, and then this again"
    local libraries=$home/root/usr/lib/$HOSTTYPE-linux-gnu
    local -x LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    [[ $(ldd "$program") == *"libhs.so.5 => $libraries/libhs.so.5 "* ]] ||
        die "${program#"$root"/} does not load the Vectorscan in ${home#"$root"/}"
    "$@"
}

unpack_vectorscan() {
    local home=$1
    [[ ! -d $home/root ]] || return 0
    say "unpacking Vectorscan into ${home#"$root"/}"
    cd "$home" && rm -rf ./*.deb unpacking &&
        apt-get -qq -o APT::Sandbox::User="$(id -un)" download libvectorscan5 &&
        dpkg-deb --extract ./*.deb unpacking && mv unpacking root
}

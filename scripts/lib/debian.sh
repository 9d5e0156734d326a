# shellcheck shell=bash
# Lets builds in different folders share their objects, a Debian package's among them.

# From here on, compilers go through ccache, and dpkg's flags name no folder and serve no debugger.
share_objects() {
    need_packages ccache dpkg-dev
    PATH=/usr/lib/ccache:$PATH
    # Named outright, since debhelper changes HOME.
    CCACHE_DIR=$(ccache --get-config cache_dir)
    export CCACHE_DIR CCACHE_NOHASHDIR=1
    export DEB_BUILD_MAINT_OPTIONS=hardening=+all DEB_CXXFLAGS_STRIP=-g
    DEB_BUILD_OPTIONS='terse noautodbgsym reproducible=-fixfilepath,-fixdebugpath'
    export DEB_BUILD_OPTIONS+=" parallel=${JOBS:=$(nproc)}"
}

# configure_like_debian SOURCE_TREE [CONFIGURE_ARGUMENT...]
configure_like_debian() (
    cd "$1" || exit
    eval "$(dpkg-buildflags --export=sh)"
    ./configure --quiet "${@:2}"
)

# shellcheck shell=bash
# Configures and builds, when something has changed.

build_packages=(g++ make autoconf pkg-config python3
    libpcap-dev libhyperscan-dev libxxhash-dev libfmt-dev rapidjson-dev libssl-dev zlib1g-dev
    libpcre2-dev libmicrohttpd-dev libarchive-dev libbrotli-dev libzstd-dev libnghttp2-dev
    libpugixml-dev libjpeg-dev)

# Installs what the link to Snort needs, and sets daq_targets to the DAQ modules that can be built.
# libdaq 2 is optional, since Debian 13 no longer has it.
need_snort_link() {
    need_packages "${build_packages[@]}" libdpdk-dev
    if is_present libdaq-dev || apt-cache show libdaq-dev &>/dev/null; then
        need_packages libdaq-dev
    fi
    daq_targets=()
    ! is_present libdaq-dev || daq_targets+=(daq2)
    ! pkg-config --exists 'libdaq >= 3.0.16' || daq_targets+=(daq3)
}

# Makes the targets, by default the runner, in build/. It keeps whatever ./configure set there.
build_weir() {
    build_in build -- "${@:-weir}"
}

# build_partial_weir FOLDERS [TARGET...]: makes build/weir-partial hold these folders, one to a line.
# It keeps those that it has, since another caller may be about to run it.
build_partial_weir() {
    exclusively "${root:?}/build" update_partial_build "$@" || exit
}

update_partial_build() {
    local list=$root/build/partial.folders known=
    [[ ! -f $list ]] || known=$(<"$list")
    local wanted
    wanted=$(sort -u <<<"$known"$'\n'"$1" | grep .)
    [[ $wanted == "$known" ]] || echo "$wanted" >"$list"
    update_build build -- weir-partial "${@:2}"
}

# Installs the package afresh under build/, and lets $CLICK find no other.
stage_package() {
    local binary stage=${root:?}/build/fastclick/prefix
    binary=$(command -v "$CLICK") || die "CLICK=$CLICK is not a program"
    CLICK=$(realpath "$binary")
    rm -rf "$stage"
    build_in build/fastclick --with-click="${CLICK%/*/*}" --prefix="$stage" -- install
    export CLICK CLICKPATH=$stage
}

# build_in DIRECTORY [CONFIGURE_ARGUMENT...] -- TARGET...
build_in() {
    exclusively "$root/$1" update_build "$@" || exit
}

update_build() {
    cd "$root/$1" || return
    shift
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    shift

    unset MAKEFLAGS MFLAGS
    local configured=false
    if [[ -f Makefile && $(cat configure.options 2>/dev/null) == "${options[*]}" ]]; then
        configured=true
        make --question "$@" &>/dev/null && return
    fi

    need_packages "${build_packages[@]}"
    if ! $configured; then
        say "configuring ${PWD#"$root"/}"
        # By a relative path, so that the tree may move or have a space in its name.
        "$(realpath --relative-to=. "$root")/configure" --quiet "${options[@]}" || return
        echo "${options[*]}" >configure.options
    fi
    make_with_progress "$@" || die "could not make $* in ${PWD#"$root"/}"
}

# Numbers the lines that the Makefile prints for its steps, as in `[12/48] CXX lib/base/unity1`.
make_with_progress() {
    local total line step=0
    total=$(make --dry-run "$@" 2>/dev/null | grep -c "^echo '  [A-Z]") || true
    make --jobs="$(nproc)" --output-sync --silent --no-print-directory "$@" 2>&1 |
        while IFS= read -r line || [[ -n $line ]]; do
            [[ ! $line =~ ^\ \ [A-Z][A-Z2]+\ [^\ ]+$ ]] || line="[$((++step))/$total]${line# }"
            printf '%s\n' "$line"
        done
}

# shellcheck shell=bash
# Installs system packages.

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ \
        (^|$'\n')installed ]]
}

# Whether the machine has what a Debian package gives, from that package or from anywhere else.
is_present() {
    is_installed "$1" && return
    case $1 in
    g++) command -v "${CXX:-g++}" ;;
    graphviz) command -v dot ;;
    iproute2) command -v ip ;;
    libbrotli-dev) pkg-config --exists libbrotlidec ;;
    libclang-rt-dev) test -d "$(clang -print-runtime-dir)" ;;
    libdaq-dev) command -v daq-modules-config ;;
    libfmt-dev) pkg-config --exists fmt ;;
    libgtest-dev) pkg-config --exists gtest_main ;;
    libhyperscan-dev) is_installed libvectorscan-dev || pkg-config --exists libhs ;;
    libpcre2-dev) pkg-config --exists libpcre2-8 ;;
    libpugixml-dev) pkg-config --exists pugixml ;;
    libssl-dev) pkg-config --exists libcrypto ;;
    man-db) command -v man ;;
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    rapidjson-dev) pkg-config --exists RapidJSON ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    *-dev) pkg-config --exists "${1%-dev}" ;;
    *) type -P "$1" ;; # `command -v` would take the keyword `time` for the program
    esac &>/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
    local package missing=()
    for package; do
        is_present "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    # Hyperscan is for x86 only; Vectorscan is its portable fork.
    [[ $HOSTTYPE == x86_64 ]] || missing=("${missing[@]/libhyperscan-dev/libvectorscan-dev}")
    command -v apt-get >/dev/null ||
        die "install what these Debian packages hold, then run this again: ${missing[*]}"
    ((EUID == 0)) || command -v sudo >/dev/null ||
        die "as root, run: apt-get update && apt-get install ${missing[*]}"

    say "installing ${missing[*]}"
    local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    {
        # One unreachable source fails the update, but the install may not need that one.
        "${apt[@]}" update || true
        "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}"
    } </dev/null >&2 || die "could not install ${missing[*]}"
}

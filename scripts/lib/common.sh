# shellcheck shell=bash
# What every script starts with. Source it from bash; it sets $root and leaves the directory alone.
#
#   need_packages PACKAGE...   Debian packages                (packages.sh)
#   need_venv TOOL...          pinned Python tools, on PATH   (venv.sh)
#   need_snort_link            DPDK, and libdaq if any        (build.sh)
#   build_weir [TARGET...]     make targets, in build/        (build.sh)
#   build_partial_weir FOLDERS a runner for some graphs       (build.sh)
#   stage_package              the package, for $CLICK        (build.sh)
#
# None of them reads stdin or writes to stdout.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")

say() {
    echo "weir: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# exclusively DIRECTORY COMMAND...: makes the directory, and runs the command holding its lock.
exclusively() (
    [[ -d $1 ]] || mkdir -p "$1" || exit
    exec 9<"$1" </dev/null >&2
    flock 9 && "${@:2}"
)

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/venv.sh
source "$root/scripts/lib/venv.sh"
# shellcheck source=scripts/lib/build.sh
source "$root/scripts/lib/build.sh"

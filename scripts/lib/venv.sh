# shellcheck shell=bash
# Installs Python tools into build/venv, at the versions in python-tools.txt.

venv=${root:?}/build/venv

# With no argument, installs every tool in the list.
need_venv() {
    exclusively "$venv" fill_venv "$@" || exit
    PATH=$venv/bin:$PATH
    export PYTHONPYCACHEPREFIX=$root/build/cache/python
}

fill_venv() {
    # A venv holds its own path and its interpreter's, so it survives a move of neither.
    if ! "$venv/bin/python" -c '' 2>/dev/null || ! grep -qsF "$venv/" "$venv/bin/pip"; then
        need_packages python3 python3-venv
        [[ ! -L $venv ]] || rm "$venv" # A link leads to an environment that is not ours to clear.
        python3 -m venv --clear "$venv" || die "could not make $venv"
    fi

    local tool pin missing=()
    (($#)) || set -- '[a-z].*'
    for tool; do
        grep -q "^$tool==" "$root/scripts/lib/python-tools.txt" ||
            die "$tool is not in scripts/lib/python-tools.txt"
        while read -r pin; do
            local installed=("$venv"/lib/python*/site-packages/"${pin/==/-}.dist-info")
            [[ -d ${installed[0]} ]] || missing+=("$pin")
        done < <(grep "^$tool==" "$root/scripts/lib/python-tools.txt")
    done
    ((${#missing[@]})) || return 0

    say "installing ${missing[*]} into build/venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}" ||
        die "could not install ${missing[*]}"
}

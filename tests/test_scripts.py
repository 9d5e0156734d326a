"""The set-up scripts and configure, on a toy tree and with stand-ins for the system's tools."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.host import ROOT

# Prints the file that it is given, then its standard input.
TOY_RUNNER = """
#include <cstdio>
int main(int, char **argv) {
    for (FILE *file : (FILE *[]){fopen(argv[1], "r"), stdin})
        for (int c; (c = getc(file)) != EOF;)
            putchar(c);
}
"""
# Prints the elements that it can make, and those that it only knows by name.
LISTING_RUNNER = """
#include <click/config.h>
#include <cstdio>
#include <stdexcept>
runner::Export::Export(const char *name, Element *(*make)()) noexcept {
    try {
        make();
        printf("%s ", name);
    } catch (const std::runtime_error &) {
        printf("no-%s ", name);
    }
}
int main() {}
"""


def run(*command, cwd, check=True, **options):
    options.setdefault("input", "")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)
    assert (done.returncode == 0) == check, done.stderr
    return done


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


@pytest.fixture
def tree(tmp_path):
    top = tmp_path / "my clone"
    for folder in ("scripts", "mk", "include", "docs", "man", "runner/include"):
        shutil.copytree(ROOT / folder, top / folder)
    headers_only = shutil.ignore_patterns("*.cc", "*.mk")
    shutil.copytree(ROOT / "elements", top / "elements", ignore=headers_only)
    shutil.copytree(ROOT / "python", top / "python", ignore=shutil.ignore_patterns("stacks"))
    build_files = ("configure", "configure.ac", "Makefile", "Makefile.in")
    for file in (*build_files, "README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / file, top)
    write(top / "runner/main.cc", TOY_RUNNER)
    write(top / "join/main.cc", "int main() {}")
    write(top / "conf/toy.click", "graph ")
    write(top / "examples/toy.txt", "")
    return top


def test_run_builds_once_for_concurrent_callers_and_leaves_them_their_streams(tree):
    def call(stdin):
        return run("../scripts/run", "toy.click", cwd=tree / "conf", input=stdin)

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(call, "abc"))

    assert [result.stdout for result in results] == ["graph a", "graph b", "graph c"]
    assert sum("CXX runner/main.cc" in result.stderr for result in results) == 1
    assert call("").stderr == ""

    write(tree / "runner/main.cc", TOY_RUNNER.replace("putchar(c)", "putchar('x')"))
    assert call("").stdout == "xxxxxx"

    write(tree / "runner/main.cc", "broken")
    assert run("scripts/run", "conf/toy.click", cwd=tree, check=False).stdout == ""


def test_builds_in_and_out_of_the_tree_and_the_scripts_share_one_clone(tree, tmp_path):
    run("./configure", f"--prefix={tmp_path}/usr", cwd=tree)
    run("make", cwd=tree)
    assert run("scripts/run", "conf/toy.click", cwd=tree).stderr == ""

    (tree / "elsewhere").mkdir()
    run("sh", "-c", "../configure && make", cwd=tree / "elsewhere")
    assert (tree / "elsewhere/weir").exists()

    run("make", "install", cwd=tree)
    for file in ("bin/weir", "include/weir/flow.hh", "share/weir/toy.click", "bin/weir-layers"):
        assert (tmp_path / "usr" / file).exists()
    run("make", "uninstall", cwd=tree)
    assert [path for path in (tmp_path / "usr").rglob("*") if path.is_file()] == []


def test_a_folder_with_a_fragment_is_built_only_if_the_fragment_says_so(tree):
    write(tree / "elements/extra/extra.cc", "static_assert(FROM_FRAGMENT);")
    write(tree / "elements/extra/part.mk", "")
    run("./configure", cwd=tree)
    assert "extra" not in run("make", cwd=tree).stderr

    write(
        tree / "elements/extra/part.mk",
        "element_sources += $(call sources,elements/extra/*.cc)\n"
        "$(call built_from,elements/extra): INCLUDES += -DFROM_FRAGMENT=1\n",
    )
    assert "CXX elements/extra/" in run("make", cwd=tree).stderr


def test_an_edit_rebuilds_one_batch_and_a_new_folder_needs_no_rule(tree):
    def compiled():
        return re.findall(r"CXX (lib/\S+)", run("make", cwd=tree).stderr)

    run("./configure", "CXXFLAGS=-O0", cwd=tree)
    folder = tree / "lib/proto/new/deep"
    for number in range(10, 28):
        write(folder / f"{number}.cc", f"int function_{number}() {{ return 0; }}\n")
    first, second = "lib/proto/new/deep/unity1", "lib/proto/new/deep/unity2"
    assert compiled() == [first, second]
    assert compiled() == []

    write(folder / "10.cc", "int renamed() { return 0; }\n")
    assert compiled() == [first]

    (folder / "27.cc").unlink()
    assert compiled() == [second]
    symbols = run("nm", "build/weir", cwd=tree).stdout
    assert "function_26" in symbols
    assert "function_27" not in symbols

    write(folder / "26.cc", "[[gnu::flatten]] int hot() { return 0; }\n")
    assert compiled() == ["lib/proto/new/deep/26.cc"]


@pytest.fixture
def elements(tree):
    """Runs scripts/run in a tree with two elements, and returns what its runner has of them."""
    write(tree / "runner/main.cc", LISTING_RUNNER)
    for name in ("Near", "Far"):
        stem = name.lower()
        write(tree / f"lib/apps/{stem}/{stem}.hh", f"void {stem}();\n")
        write(tree / f"lib/apps/{stem}/{stem}.cc", f"void {stem}() {{}}\n")
        write(
            tree / f"elements/{stem}/{stem}.cc",
            f'#include <click/config.h>\n#include "apps/{stem}/{stem}.hh"\nclass Element {{}};\n'
            f"struct {name} : Element {{ {name}() {{ {stem}(); }} }};\nEXPORT_ELEMENT({name})\n",
        )
    return lambda *words, **more: set(run("scripts/run", *words, cwd=tree, **more).stdout.split())


def test_run_builds_only_what_the_graphs_so_far_need(tree, elements):
    write(tree / "conf/near.click", "Near")

    assert elements("near", "IN=Far") == {"Near", "no-Far"}
    assert not (tree / "build/obj/lib/apps/far").exists()
    assert not (tree / "build/weir").exists()
    assert elements("-e", "Far") == {"Near", "Far"}


@pytest.mark.parametrize(
    "arguments",
    [[], ["-"], ["--file", "/dev/stdin"], ["-h", "toy"], ["-e", 'require(package "mine"); Near']],
)
def test_a_graph_that_cannot_be_read_ahead_or_has_a_package_needs_the_whole_runner(tree, arguments):
    script = "scripts/lib/needed_folders.py"

    assert run(sys.executable, script, *arguments, cwd=tree, input="Near").stdout == ""


def test_the_whole_runner_is_used_once_it_is_built(elements):
    assert elements(input="Near") == {"Near", "Far"}
    assert elements("-e", "Near") == {"Near", "Far"}


def test_run_counts_its_steps(tree):
    lines = run("scripts/run", "conf/toy.click", cwd=tree).stderr.splitlines()[1:]

    assert [line.split()[0] for line in lines] == [
        f"[{step + 1}/{len(lines)}]" for step in range(len(lines))
    ]
    assert lines[-1].endswith("] LINK weir-partial")


@pytest.fixture
def partial_runner(binary):
    """Links, from the objects of $WEIR, the runner that scripts/run would build for a graph."""
    build = binary.parent
    if not (build / "Makefile").exists():
        pytest.skip("the runner is not in its build folder")

    def link(*arguments):
        needed = run(sys.executable, "scripts/lib/needed_folders.py", *arguments, cwd=ROOT).stdout
        (build / "partial.folders").write_text(needed)
        run("make", "weir-partial", cwd=build)
        return build / "weir-partial"

    lock = os.open(build, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    yield link
    for made in ("partial.folders", "weir-partial"):
        (build / made).unlink(missing_ok=True)
    os.close(lock)


@pytest.mark.parametrize("folder", sorted(path.name for path in ROOT.glob("elements/*/")))
def test_each_folder_of_elements_links_with_what_it_includes(folder, partial_runner, binary):
    sources = "".join(path.read_text() for path in ROOT.glob(f"elements/{folder}/*.cc"))
    partial = partial_runner("-e", " ".join(re.findall(r"EXPORT_ELEMENT\((\w+)", sources)))

    assert run(partial, "--help", cwd=ROOT).stdout == run(binary, "--help", cwd=ROOT).stdout


@pytest.mark.parametrize("graph", ["flows", "protocols"])
def test_a_partial_runner_logs_what_the_whole_one_does(graph, partial_runner, binary):
    command = [graph, "IN=examples/web.pcap"]
    whole = run(binary, *command, cwd=ROOT).stdout

    assert whole
    assert run(partial_runner(*command), *command, cwd=ROOT).stdout == whole


@pytest.mark.skipif(not shutil.which("daq-modules-config"), reason="libdaq 2 is not installed")
def test_only_a_graph_that_uses_snort_asks_for_the_daq_module(tree):
    write(tree / "daq-dpdkring/part.mk", "daq2 daq3:\n\t@echo 'making the module' >&2\n")
    write(tree / "conf/chained.click", "FlowClassifier -> ToSnort")

    assert "the module" not in run("scripts/run", "conf/toy.click", cwd=tree).stderr
    assert "the module" in run("scripts/run", "conf/chained.click", cwd=tree).stderr


@pytest.mark.parametrize("lacking", ["C++17", "batching", "dynamic linking", "pkg-config.mk"])
def test_configure_refuses_a_fastclick_that_cannot_load_the_package(tree, lacking):
    files = {
        "pkg-config.mk": ("share/click/pkg-config.mk", "CLICKCXX = g++"),
        "C++17": ("bin/click-buildtool", "#!/bin/sh"),
        "batching": ("include/click/config.h", "#define HAVE_BATCH 1"),
        "dynamic linking": ("include/click/config-userlevel.h", "#define HAVE_DYNAMIC_LINKING 1"),
    }
    del files[lacking]
    for name, text in files.values():
        write(tree.parent / "click" / name, text + "\n", 0o755)

    result = run("./configure", "--with-click=../click", cwd=tree, check=False)

    assert lacking in result.stderr.splitlines()[-1]


@pytest.fixture
def need_packages(tmp_path):
    """Calls it on a machine that has only the given packages; returns what apt-get was asked."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for tool in ("bash", "dirname", "env", "realpath"):
        (tools / tool).symlink_to(shutil.which(tool))
    write(tools / "sudo", '#!/bin/sh\nexec "$@"', 0o755)

    def call(wanted, *, installed, apt=True):
        write(
            tools / "dpkg-query",
            f'#!/bin/sh\ncase " {installed} " in *" $3 "*) echo installed;; '
            "*) echo not-installed;; esac",
            0o755,
        )
        if apt:
            write(tools / "apt-get", '#!/bin/sh\nread -r stolen; echo "apt-get $*"', 0o755)
        script = f'source "$0"; need_packages {wanted}; read -r line; echo "$line"'
        common = ROOT / "scripts/lib/common.sh"
        options = {"cwd": tmp_path, "env": {"PATH": str(tools)}, "input": "mine\n"}
        result = run("bash", "-c", script, common, check=apt, **options)
        assert result.stdout == ("mine\n" if apt else "")
        return result.stderr.splitlines()

    return call


def test_only_missing_packages_are_installed_after_an_update(need_packages):
    _, update, install = need_packages("make libfmt-dev g++", installed="make")

    assert update.endswith(" update")
    assert install.endswith(" libfmt-dev g++")
    assert "make" not in install


@pytest.mark.parametrize("offered", [True, False])
def test_libdaq_2_is_installed_only_where_apt_has_it(tmp_path, offered):
    script = f"""source "$0"
        is_present() {{ [[ -e $1 ]]; }}
        need_packages() {{ touch "$@"; }}
        apt-cache() {{ {str(offered).lower()}; }}
        pkg-config() {{ false; }}
        need_snort_link
        echo "${{daq_targets[*]}}" """

    result = run("bash", "-c", script, ROOT / "scripts/lib/common.sh", cwd=tmp_path)

    assert (tmp_path / "libdpdk-dev").exists()
    assert result.stdout.split() == ["daq2"] * offered


def test_vectorscan_stands_in_for_hyperscan(need_packages):
    assert need_packages("libhyperscan-dev", installed="libvectorscan-dev") == []


def test_without_apt_the_missing_packages_are_named(need_packages):
    (message,) = need_packages("make libfmt-dev", installed="make", apt=False)

    assert message.endswith(": libfmt-dev")

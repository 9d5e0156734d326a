"""Runs every command and graph that the README, the manual and the man pages print.

A command must be one that can run in the sandbox, or be listed in ELSEWHERE. Any other fails.
"""

import os
import re
import shutil
import subprocess

import pytest

from support.docs import PAGES, blocks_of, man_examples
from support.docs_sandbox import IS_ROOT, add_certificates, can_isolate, furnish, run_script
from support.host import CLICK, ROOT

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
BLOCKS += [block for page in sorted(ROOT.glob("man/*.1")) for block in man_examples(page)]
SNORT = shutil.which(os.environ.get("SNORT", ""))

# The sandbox defines the first set of commands. The second are ordinary programs.
DEFINED = {"weir", "scripts/run", "click", "snort", "weir-layers", "bench/run"}
PROGRAMS = {"cat", "curl", "dot", "echo", "grep", "head", "jq", "mkdir", "nfcapd", "sort"}

# Commands and graphs that build, install or test Weir, and the file that runs them instead.
ELSEWHERE = {
    r"^(sudo apt-get|dpkg-buildpackage|\./configure|make -j|pip install)": "scripts/check-install",
    r"/usr/local/share/weir/": "scripts/check-install",
    r"^(\w+=\S+ )*scripts/(test|lint|fuzz)\b": ".ci/run",
    r"^scripts/snort-demo": "tests/test_snort_elements.py",
    r"flows\.c |next\.sock": "tests/test_chains.py",
    r"replytime|^make install": "tests/test_packages.py",
    r"redis": "tests/test_protocol_package.py",
    r"tftp": "tests/test_layer_tutorial.py",
    r"quota\.cc|functions\.click|^kill -HUP": "tests/test_functions.py",
    r"RunModule|tenant|lines\.(cc|so|click)": "tests/test_proxy_modules.py",
    r"^(build/)?weir-join|^etcdctl": "tests/test_proxy_control.py",
    r"^(build/)?weir-delegate": "tests/test_delegate_servers.py",
    r"^(nft|ip (rule|route)) ": "tests/test_proxy_transport.py",
}
IMPOSSIBLE = {
    r"^systemctl": "it needs a running systemd",
    r"FromDPDKDevice|--dpdk": "it needs a network card for DPDK",
}

SOURCE = "FromCapture(x.pcap, STOP true)"
CHAIN = f"""{SOURCE} -> flows :: FlowClassifier -> TCPReassembler -> all :: EventDispatcher
    -> web :: EventDispatcher(SCOPE "tcp port 80") -> Discard;
"""
NAT = "nat :: FlowNAT(all.packet, 192.168.1.0/24, GATEWAY 192.168.1.1, PUBLIC 203.0.113.2);\n"
ROUTER = f"{SOURCE} -> flows :: FlowClassifier(TUNNEL_DEPTH 0) -> all :: EventDispatcher"
SENT = "flows[1] -> Discard; flows[2] -> Discard;\n"
# What goes before and after a fragment of a graph that needs more than the standard chain.
SURROUNDINGS = {
    r"\(hit\b": ("hit :: StreamMatch(all.data, PATTERNS p.txt);\n", "", r"hit ::"),
    r"Halfback\(": ("", SENT, r"flows\[2\]"),
    r"^nat :: FlowNAT": (f"{ROUTER} -> Discard;\n", SENT, r"flows\[2\]"),
    r"Firewall\(": (f"{ROUTER} -> Discard;\n", SENT, r"flows\[2\]"),
    r"NATGateway\(": ("", NAT + SENT, r"FlowNAT"),
    r"sides\[0\]": (f"{SOURCE} -> sides :: Tee;\n", "", r"sides ::"),
    r"CheckSide\(": ("", "sides -> Discard;\n", r"sides ->"),
    r"steer :: PaintSwitch": ("", "steer[0] -> Discard; steer[1] -> Discard;\n", r"steer\["),
}


def blocks(*languages):
    return pytest.mark.parametrize("block", [b for b in BLOCKS if b.language in languages], ids=str)


def excuse(text):
    """Why this command or graph does not run here, if it does not."""
    reasons = {pattern: f"{file} covers it" for pattern, file in ELSEWHERE.items()} | IMPOSSIBLE
    return next((why for pattern, why in reasons.items() if re.search(pattern, text)), None)


def programs_in(script):
    bare = re.sub(r"<<'(\w+)'\n.*?\n\1$|'[^']*'|\"[^\"]*\"|\\\n", "", script, flags=re.M | re.S)
    commands = re.split(r"[|&;\n]+", re.sub(r"#.*", "", bare))
    found = (re.match(r"\s*(?:sudo |\w+=\S* )*(\S+)", command) for command in commands)
    return {match[1] for match in found if match}


def completed_proxy(code):
    """A whole graph, with the listener, pools and chain that a fragment of a proxy leaves out."""
    code = re.sub(r"^\.\.\.", "FromClients(8080) -> FrameHTTP", code, flags=re.M)
    if "FromClients" not in code:
        stage = "InspectStream(tap) -> " * ("FromProxy" in code)
        code += f"\nFromClients(8080) -> FrameHTTP -> {stage}ToServers(web);"
    parts = dict.fromkeys(re.findall(r"ToServers\((\w+)\)", code), "ServerPool(192.0.2.1:80)")
    parts |= {"etcd": "Membership(192.0.2.9)", "tap": "FromProxy -> Discard"}
    for name, part in parts.items():
        if re.search(rf"\b{name}\b", code) and f"{name} ::" not in code:
            code += f"\n{name} :: {part};"
    return code


def completed(fragment):
    """A whole graph, with the standard chain in place of what the fragment leaves out."""
    code = re.sub(r"(^|\s)//.*", "", fragment).strip()
    if "FromProgram" in code:
        return code
    if re.search(r"FromClients|FromProxy|ToServers|ServerPool", code):
        return completed_proxy(code)
    before = after = ""
    for needs, (head, tail, has) in SURROUNDINGS.items():
        if re.search(needs, code) and not re.search(has, code):
            before, after = before + head, after + tail
    if "NATGateway" in code:
        start = ROUTER
    elif "FlowClassifier" in code:
        start = SOURCE
    else:
        start = f"{SOURCE} -> FlowClassifier" + " -> TCPReassembler" * ("TCPTracker" not in code)
    code = re.sub(r"^\.\.\.", start, code, flags=re.M).replace("-> ... ->", "->")
    code = re.sub(r"-> \.\.\.", "-> Discard;", code)
    graph = f"{before}{code}\n{after}"
    return graph if re.search(r"->\s*(\w+ :: )?[A-Z]", graph) and "From" in graph else CHAIN + graph


def saved_graph(block):
    """What the reader has saved as my.click by this point of the page."""
    graph = ""
    for earlier in BLOCKS:
        if earlier.page == block.page and earlier.line < block.line and earlier.language == "click":
            graph = earlier.text if earlier.text.startswith("require") else graph + earlier.text
    return graph


@pytest.fixture(scope="module")
def elements(binary):
    if not can_isolate():
        pytest.skip("no privilege to make namespaces")
    return subprocess.check_output([binary, "--help"], text=True).split()


@pytest.fixture
def run(binary, elements, tmp_path):
    """Runs a script for a block, or skips the test if the machine lacks something for it."""

    def run_for(block, script, graph=""):
        text = script + graph
        needs = {
            r"^click ": (CLICK, "CLICK does not name a FastClick binary"),
            r"^snort ": (SNORT and (binary.parent / "daq2").exists(), "it needs SNORT and a DAQ"),
            r"SNORT[ =]": ((binary.parent / "daq2").exists(), "built without libdaq"),
            r"FromDump\(": (CLICK, "CLICK does not name a FastClick binary"),
            r"ToSnort|snort-[^c]": ("ToSnort" in elements, "built without DPDK"),
            r"DetectApp|\b(apps|report)\b": ("DetectApp" in elements, "built without nDPI"),
            r"mine\.(so|py)": ((binary.parent / "generated").exists(), "it needs a build folder"),
            r"USER=weir|DropPrivileges\(weir": (IS_ROOT, "only root can change its user"),
        }
        for pattern, (available, reason) in needs.items():
            if re.search(pattern, text, re.M) and not available:
                pytest.skip(reason)
        for program in programs_in(script) & PROGRAMS:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")

        furnish(tmp_path, binary.parent)
        graph = graph.replace("/tmp/", "").replace("Privileges(weir)", "Privileges(nobody)")
        (tmp_path / "my.click").write_text(graph)
        if ".pem" in text:
            add_certificates(tmp_path)
        if "mine." in text:
            source = next(b for b in BLOCKS if b.page == block.page and b.language == "python")
            (tmp_path / "mine.py").write_text(source.text)
        script = script.replace("USER=weir", "USER=nobody")
        started = r'"$WEIR" \1 & background+=($!); await_start $!'
        script = re.sub(r"^weir (.*) &$", started, script, flags=re.M)
        interfaces = re.findall(r"\beth\d\b|(?<=Device\()[ab](?=\))", text)
        return run_script(script, tmp_path, binary, set(interfaces))

    return run_for


def runnable(script):
    """The script without the commands that run elsewhere. Skips the test if none is left."""
    lines = [(line, excuse(line)) for line in script.splitlines()]
    left = "".join(f"{line}\n" for line, why in lines if not why)
    assert programs_in(left) <= DEFINED | PROGRAMS, "no rule covers this command"
    if (reasons := {why for _, why in lines if why}) and not programs_in(left) & DEFINED:
        pytest.skip(", and ".join(sorted(reasons)))
    return left


@blocks("sh")
def test_commands(run, block):
    done = run(block, runnable(block.text), saved_graph(block) * ("my.click" in block.text))

    assert done.returncode == 0, done.stdout


@blocks("console")
def test_commands_print_what_is_shown(run, block):
    lines = block.text.splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    shown = [line for line in lines if not line.startswith("$ ")]
    if not script:
        assert excuse(block.text), "this output has no command"
        pytest.skip(excuse(block.text))

    done = run(block, runnable(script), saved_graph(block) * ("my.click" in script))

    assert done.returncode == (1 if shown[0].startswith("config:") else 0), done.stdout
    for line in shown:
        wanted = ".*".join(map(re.escape, line.split("...")))
        assert re.search(f"^{wanted}$", done.stdout, re.M), done.stdout


@blocks("usage")
def test_the_usage_of_each_graph(run, block):
    command = re.match(r".*(\n +.*)*", block.text)[0]
    # Leave out what is optional, and take the first of each choice.
    command = " ".join(re.sub(r"\[.*?\]|\|\S+", "", command).split())

    done = run(block, runnable(command))

    assert done.returncode == 0, done.stdout


@blocks("click")
def test_graphs(run, block):
    if why := excuse(block.text):
        pytest.skip(why)
    graph = completed(block.text)
    script = "weir-layers build mine.py\n" * ("mine.so" in graph)
    script += "briefly " * bool(
        re.search(r"From(Interface|Device|Clients|Program)|ToSnort(?!\(SNORT )", graph)
    )
    script += (
        '"$CLICK" my.click\n' if "FromDump(" in graph else '"$WEIR" my.click --if-used IN=x.pcap\n'
    )

    done = run(block, script, graph)

    assert done.returncode == 0, graph + done.stdout


def test_no_command_or_graph_hides_in_another_kind_of_block():
    tested = {"sh", "console", "usage", "click", "synopsis"}
    example = r"^(\$ |sudo |weir [a-z-]|scripts/|bench/)|^require\(|^\w+ :: [A-Z]|-> Discard"
    others = [block for block in BLOCKS if block.language not in tested]

    assert [str(block) for block in others if re.search(example, block.text, re.M)] == []


def test_the_files_that_cover_commands_exist():
    assert [file for file in ELSEWHERE.values() if not (ROOT / file).exists()] == []


@pytest.mark.parametrize("dialect", ["snort2", "suricata", "snort3"])
def test_the_example_of_each_rule_keyword_loads(weir, tmp_path, dialect):
    first_fits = {
        "snort2": "All|Snort 2.*",
        "suricata": "(?:Snort 3, )?Suricata",
        "snort3": "Snort 3",
    }
    row = rf"^\| `\S+` \| (?:{first_fits[dialect]}) \| .* \| `(.*)` \|$"
    examples = re.findall(row, (ROOT / "docs/rule-keywords.md").read_text(), re.M)
    assert examples
    (tmp_path / "hashes.txt").touch()
    rules = []
    for sid, options in enumerate(examples, 1):
        protocol = "icmp" if re.match("itype|icode|icmp_", options) else "tcp"
        protocol = "ip" if options.startswith("ip_proto") else protocol
        rules.append(f"alert {protocol} any any -> any any (sid:{sid}; {options})\n")
    (tmp_path / "examples.rules").write_text("".join(rules))

    result = weir(
        "conf/snort-check.click",
        RULES="examples.rules",
        DIALECT=dialect,
        env={"XDG_CACHE_HOME": tmp_path},
    )

    assert f"loaded {len(examples)} of {len(examples)} rules" in result.stdout

"""Each fault gives one line that says where and what, and exit status 1."""

import os
import re
import shlex
import struct

import pytest

from support.host import ROOT

WEB = ROOT / "examples" / "web.pcap"
COUNTED = "Idle -> count :: Counter -> Discard;"
SOURCE = "FromCapture(in.pcap, STOP true, QUIET true)"


def refusal(weir, *arguments, **keywords):
    result = weir(*arguments, check=False, **keywords)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
    return result.stderr


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("c :: Countr", "unknown element class 'Countr'; did you mean 'Counter'?"),
        ("Idle -> discard", "undeclared element or class 'discard'; did you mean 'Discard'?"),
        ("sink :: Discard; Idle -> snik", "'snik'; did you mean 'sink'?"),
        ("a :: Idle; a :: Idle", "'a' is already declared at graph.click:2"),
        ("a :: Idle; a(1)", "'a' already has its arguments"),
        ("Tee :: Idle", "'Tee' is a class"),
        ("12 :: Idle", "cannot be a number"),
        ("Idle ->", "expected an element before the end"),
        ("Idle → Discard", "expected an element, not '→'"),
        ("Idle [1];", "expected '->', not ';'"),
        ("Idle [10000] -> Discard", "expected a port number below 10000"),
        ("Idle }", "not '}'"),
        ("Idle(a\n\n", "this '(' is never closed"),
        ("Idle(https://a)\n\n", "this '(' is never closed; // starts a comment, so put a URL"),
        ("Idle(/a/*)\n\n", "this '(' is never closed; /* starts a comment, so put a URL"),
        ('Idle("a)\n\n', "this quote is never closed"),
        ("Idle /*/ a\n\n", "this comment is never closed"),
        ("x :: { Idle\n\n", "this '{' is never closed"),
        ("# note", "'#' does not start a comment; use //"),
        ("define(A 1)", "expected a variable such as $NAME, not 'A'"),
        ("define($A 1, $A 2)", "$A is defined twice"),
        ("f :: FromCapture($IN) -> Discard", "f :: FromCapture: $IN is not set; pass IN=..."),
        ('define($A $IN); Idle("$A")', "$IN is not set"),
        ('define($A "$A $A"); Idle($A)', "$A is defined in terms of itself"),
        ("define($A x$B, $B ${A}y); Idle($B)", "$B is defined in terms of itself"),
        ("define($A); Idle($A)", "'$A' expands to nothing"),
        ("Idle(${A[1]})", "expected ${NAME} or ${NAME-default}"),
        ("c :: Counter -> Discard", "c :: Counter: input 0 is not connected"),
        ("Idle -> c :: Counter", "c :: Counter: output 0 is not connected"),
        ("Idle -> [1] d :: Discard", "d :: Discard: has no input 1"),
        ("Idle -> t :: Tee [1] -> Discard", "t :: Tee: output 0 is not connected"),
        ("i :: Idle -> Discard; i -> Discard", "output 0 of 'i' is already connected"),
        ("Idle -> c :: Counter -> Counter -> c", "c :: Counter: is part of a loop"),
        ("Idle -> x :: { input -> output } -> x", "x: is part of a loop"),
        ("Idle -> x :: { Idle }", "x: input 0 is not connected inside"),
        ("Idle -> x :: { input -> output }", "x: output 0 is not connected\n"),
        ("x :: { output -> Discard }", "packets come from 'input' and go to 'output'"),
        ("elementclass C { $a | Idle } c :: C", "c :: C: no argument for $a"),
        ("elementclass C { $a | Idle } C(1, 2)", "too many arguments, from '2' on"),
        ("elementclass C { SIZE $a | Idle } C(SIZ 1)", "missing; is 'SIZ' a misspelling?"),
        ("elementclass C { C }", "undeclared element or class 'C'"),
        ("Idle -> p :: Paint -> Discard", "p :: Paint: COLOR: required argument missing"),
        ("Idle -> Paint(256) -> Discard", "COLOR: expected a number from 0 to 255, not '256'"),
        ("Idle -> ToDump(a, SNAPLEN 99999999999999999999)", "from 0 to 4294967295"),
        ("Idle -> ToDump(a, SNAPLNE 1)", "unknown keyword 'SNAPLNE'; did you mean 'SNAPLEN'?"),
        ("Idle -> ToDump(a, nano true)", "did you mean 'NANO'?"),
        ("Idle -> ToDump(a, NANO maybe, FORCE_TS 2)", "NANO: expected true or false, not 'maybe'"),
        ("Idle -> ToDump(a, SNAPLEN 1, NANO)", "NANO: the value is missing"),
        ("Idle -> ToDump(a, ENCAP RAW)", "ENCAP: expected ETHER, IP"),
        ("Idle -> ToDump(my\nfile)", "a string in double quotes, not 'my\\x0afile'"),
        ('Idle -> ToDump("")', "FILENAME: the file name is empty"),
        ("Idle -> ToDump(no/a)", "no/a: No such file or directory"),
        ("Idle -> Tee(2) -> Discard", "N is 2, but 1 outputs are connected"),
        ("DriverManager(puase)", "unknown instruction 'puase'; did you mean 'pause'?"),
        ("DriverManager(wait soon)", "wait: expected a time"),
        ("DriverManager(wait -1)", "wait: expected a time"),
        ("DriverManager; DriverManager", "only one DriverManager"),
        (COUNTED + "DriverManager(pause, read cuont.count)", "did you mean 'count'?"),
        (COUNTED + "DriverManager(pause, write count.rest)", "did you mean 'reset'?"),
        (COUNTED + "DriverManager(pause, write count.count)", "can only be read"),
        (COUNTED + 'DriverManager(pause, print "$(count.nmae)")', "did you mean 'name'?"),
        ("DriverManager(print hello)", "expected ELEMENT.HANDLER, not 'hello'"),
    ],
)
def test_config_errors(weir, graph, message):
    line = refusal(weir, "// first line\r\n" + graph)
    assert line.startswith("graph.click:2: ")
    assert message in line


@pytest.mark.parametrize(
    "graph",
    [
        "Idle -> Queue -> Discard",
        "Script(print 1)",
        "Idle => Discard",
        "Idle ~> Discard",
        "a, b :: Idle",
        "Idle [0, 1] -> Discard",
        "Idle -> (Discard)",
        "elementclass C { Idle || $a | Idle }",
        "elementclass C { __REST__ $a | Idle }",
        "require(library other.click)",
        "DriverManager(goto end)",
        'c :: Idle; DriverManager(print "$($(c.name).class)")',
        "DriverManager(print >file 1)",
        "Idle -> ToDump(out.pcap.gz)",
    ],
)
def test_what_only_fastclick_has_is_refused_by_name(weir, graph):
    assert "use FastClick" in refusal(weir, graph)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-j", "0"], "-j takes a number of threads from 1 to 256"),
        (["--dpdk", "-l", "0", "--"], "no option --dpdk; use FastClick"),
        (["-R"], "no option -R; use FastClick"),
        (["--hnadler", "a.b"], "did you mean '--handler'?"),
        (["-z"], "unknown option '-z'; see --help"),
        (["-h"], "option '-h' needs a value; see --help"),
        (["missing.click"], "missing.click: No such file or directory"),
        (["."], ".: Is a directory"),
        (["a.click", "b.pcap"], "'b.pcap' would be a second configuration"),
        (["IN=a", "IN=b"], "IN= is given twice"),
        (["-e", "// nothing"], "the configuration has no elements"),
        (["-e", "Idle($IN)", "in=a"], "pass IN=... on the command line (there is a $in)"),
        (["-e", COUNTED, "-h", "count.cuont"], "did you mean 'count'?"),
        (["-e", COUNTED, "-h", "Counter.nothing"], "'count' has no handler 'nothing'"),
        (["-e", COUNTED, "-x", "conut.count"], "did you mean 'count'?"),
        (["-e", COUNTED, "-q", "-x", "count.class"], "expected a number, true or false"),
    ],
)
def test_command_line_errors(weir, arguments, message):
    assert message in refusal(weir, None, *arguments)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("OTU", "did you mean 'OUT'?"),
        ("out", "did you mean 'OUT'?"),
        ("OUTPUT", "its variables are FORMAT IN MEMORY OUT "),
        ("FILTER", "its variables are FORMAT IN MEMORY OUT "),
    ],
)
def test_a_variable_that_the_graph_lacks_is_refused(weir, name, hint):
    message = refusal(weir, "conf/flows.click", IN=WEB, **{name: "x"})

    assert f"weir: the graph has no variable {name}; {hint}" in message


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("--if-used A=2 --if-used B=3", "2"),
        ("--if-used A=2 A=4", "4"),
        ("A=4 --if-used A=2", "4"),
    ],
)
def test_if_used_yields_to_the_graph_and_to_an_assignment(weir, arguments, printed):
    result = weir("define($A 1); DriverManager(print $A)", *arguments.split())

    assert result.stdout == f"{printed}\n"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("flows x.pcap", "flows IN=x.pcap"),
        ("flows -r x.pcap", "flows IN=x.pcap"),
        ("-r x.pcap flows -w 'a b.json'", "flows IN=x.pcap OUT='a b.json'"),
        ("x.pcap", "flows IN=x.pcap"),
        ("flows missing.pcap THREADS=2 -q", "flows IN=missing.pcap THREADS=2 -q"),
        ("monitor -i lo", "monitor IN=lo"),
        ("streams --input=x.pcap", "streams IN=x.pcap"),
        ("ids IN=x.pcap my.rules", "ids IN=x.pcap RULES=my.rules"),
        ("-c snort.conf -r x.pcap", "ids IN=x.pcap RULES=snort.conf"),
    ],
)
def test_another_tools_command_line_is_answered_with_the_right_one(weir, capture, typed, meant):
    capture([], "x.pcap")

    assert refusal(weir, None, *shlex.split(typed)).endswith(f"; did you mean: weir {meant}\n")


@pytest.mark.parametrize("count", [257, 100_000])
def test_a_compound_element_has_a_limit_on_its_parameters(weir, count):
    def graph(count):
        parameters = ", ".join(f"K{n} $p{n}" for n in range(count))
        arguments = ", ".join(f"K{n} {n}" for n in range(count))
        return f"elementclass C {{ {parameters} | DriverManager(print $p255) }} C({arguments})"

    assert weir(graph(256)).stdout == "255\n"
    assert "more than 256 parameters" in refusal(weir, graph(count))


def test_help_lists_the_elements_and_version_is_the_projects(weir):
    assert {"FromCapture", "ToDump"} <= set(weir(None, "--help").stdout.split())
    version = re.search(r"AC_INIT\(\[weir\], \[(.*?)\]", (ROOT / "configure.ac").read_text())
    assert weir(None, "--version").stdout == f"weir {version[1]}\n"


def test_a_byte_order_mark_and_the_weir_package_are_accepted(weir):
    assert weir('\ufeffrequire(package "weir"); DriverManager(print 1)').stdout == "1\n"


@pytest.mark.parametrize(
    "content", ["Idle".encode("utf-16"), struct.pack("<IHH", 0xA1B2C3D4, 2, 4)]
)
def test_a_file_that_is_not_text(weir, content):
    assert "not a configuration in UTF-8 text" in refusal(weir, None, stdin=content)


FIFTY_FOLD = "".join(f"define($V{n} {f'$V{n + 1}' * 50});" for n in range(5))


def doubling(first, body):
    classes = (f"elementclass C{n + 1} {{ {body.replace('C', f'C{n}')} }}" for n in range(40))
    return f"elementclass C0 {{ {first} }}" + "".join(classes)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        pytest.param("Idle" + " " * (4 << 20), "limit of 4 MiB", id="size"),
        pytest.param("Idle;" * 10_001, "more than 10000 elements", id="elements"),
        pytest.param(doubling("Idle", "C; C") + "C40", "more than 10000 elements", id="doubled"),
        pytest.param(doubling("$a |", "$a | C($a$a)") + "C40(x)", "16 MiB", id="arguments"),
        pytest.param(FIFTY_FOLD + "define($V5 x); Idle($V0)", "16 MiB", id="variables"),
        pytest.param("{" * 100_000, "nested more than 64 deep", id="braces"),
        pytest.param("elementclass C {}" + "elementclass C { C }" * 64 + "C", "64 deep", id="uses"),
        pytest.param("Idle(" + "$(" * 999 + ")" * 1000, "nested more than 64", id="references"),
    ],
)
def test_limits(weir, graph, message):
    assert message in refusal(weir, graph)


def test_the_largest_graph_runs(weir, capture):
    capture([bytes(60)])
    graph = SOURCE + "-> Counter" * 9_998 + "-> last :: Discard"
    assert weir(graph, "-h", "last.count").stdout == "1\n"


WRITERS = [
    ["-e", 'DriverManager(print "a", print "b", pause)'],
    ["-e", COUNTED, "-q", "-h", "count.count"],
    ["-e", "FromCapture(in.pcap, QUIET true) -> ToDump(-, UNBUFFERED true)"],
    ["-e", SOURCE + " -> d :: ToDump(-)", "-h", "d.count"],
    ["--help"],
]


@pytest.mark.parametrize("arguments", WRITERS)
@pytest.mark.parametrize("reason", ["No space left on device", "Broken pipe"])
def test_a_failed_write_to_stdout(weir, capture, arguments, reason):
    capture([bytes(60)])
    if reason == "Broken pipe":
        reader, writer = os.pipe()
        os.close(reader)
    else:
        writer = os.open("/dev/full", os.O_WRONLY)
    line = refusal(weir, None, *arguments, stdout=writer)
    os.close(writer)
    assert line == f"weir: cannot write to standard output: {reason}\n"


def test_a_closed_stdout_is_not_mistaken_for_a_file(weir, tmp_path):
    graph = "Idle -> ToDump(out.pcap); DriverManager(print 1)"
    assert "standard output" in refusal(weir, graph, wrapper=["sh", "-c", '"$@" >&-', "sh"])
    assert (tmp_path / "out.pcap").stat().st_size == 24


def test_a_file_size_limit(weir, capture):
    capture([bytes(1000)] * 10)
    line = refusal(weir, SOURCE + "-> ToDump(out.pcap)", wrapper=["prlimit", "--fsize=5000"])
    assert line == "weir: cannot write to out.pcap: File too large\n"


def test_todump_will_not_overwrite_the_input(weir, capture):
    path = capture([bytes(60)])
    before = path.read_bytes()
    assert "is an input" in refusal(weir, SOURCE + "-> ToDump(./in.pcap)")
    assert path.read_bytes() == before


def test_todump_keeps_an_old_file_if_the_graph_does_not_start(weir, tmp_path):
    (tmp_path / "old.pcap").write_text("old")
    refusal(weir, "Idle -> ToDump(old.pcap) -> ToDump(no/new.pcap)")
    assert (tmp_path / "old.pcap").read_text() == "old"

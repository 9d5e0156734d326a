"""`weir --dot`, as Graphviz renders it."""

from xml.etree import ElementTree

import pytest

from support.host import ROOT
from support.installed import run

CHAIN = """
    FromDevice(missing0) -> flows :: FlowClassifier -> TCPReassembler -> web :: EventDispatcher
      -> ToDump(out.pcap);
"""


def picture(weir, graph, **parameters):
    """Each box's lines of text by its first word, and the edges as (from, to, kind, label)."""
    svg = ElementTree.fromstring(
        run("dot", "-Tsvg", stdin=weir(graph, "--dot", **parameters).stdout)
    )
    boxes, names, edges = {}, {}, []
    for group in svg.iterfind(".//{*}g/{*}g"):
        title = group.findtext("{*}title")
        texts = [text.text.strip() for text in group.iterfind("{*}text")]
        kind = group.get("class").split()[-1]
        if kind == "node":
            names[title] = texts[0].split()[0]
            boxes[names[title]] = texts
        else:
            edges.append((*title.split("->"), kind, "".join(texts)))
    return boxes, {(names[tail], names[head], *rest) for tail, head, *rest in edges}


def test_packets_events_and_references_are_distinct_edges(weir):
    graph = """
        flows[1] -> Discard;
        hit :: StreamMatch(web.data, PATTERNS missing.txt);
        alert :: AlertLog(EVENT hit.first, log, SUBSCRIBED false);
        block :: BlockFlow(hit);
        Subscribe(web.start, alert);
        Unsubscribe(hit, alert block);
        log :: FlowLog(web.end, WITH hit);
        big :: EventFilter(web.end, "hit.a > 1.5 and hit.b > tcp.c");
    """

    boxes, edges = picture(weir, CHAIN + graph)

    assert edges == {
        ("FromDevice", "flows", "packets", ""),
        ("flows", "TCPReassembler", "packets", "[0]"),
        ("flows", "Discard", "packets", "[1]"),
        ("TCPReassembler", "web", "packets", ""),
        ("web", "ToDump", "packets", ""),
        ("web", "hit", "event", "data"),
        ("hit", "alert", "event", "first"),
        ("hit", "block", "event", ""),
        ("web", "Subscribe", "event", "start"),
        ("hit", "Unsubscribe", "event", ""),
        ("web", "log", "event", "end"),
        ("Subscribe", "alert", "subscribe", "subscribes"),
        ("Unsubscribe", "alert", "unsubscribe", "unsubscribes"),
        ("Unsubscribe", "block", "unsubscribe", "unsubscribes"),
        ("log", "hit", "with", "with"),
        ("web", "big", "event", "end"),
        ("big", "hit", "with", "reads"),
    }
    assert boxes["alert"] == ["alert ::", "AlertLog", "log", "SUBSCRIBED false"]


def test_names_are_found_as_a_compound_element_sees_them(weir):
    graph = """
        elementclass Watch { $on | hit :: StreamMatch($on, PATTERNS p); log :: AlertLog(hit) }
        hit :: StreamMatch(web.data, PATTERNS p);
        a :: Watch(web.data);
    """

    _, edges = picture(weir, CHAIN + graph)

    assert {("web", "a/hit", "event", "data"), ("a/hit", "a/log", "event", "")} <= edges


def test_nothing_is_opened_and_variables_need_no_value(weir, tmp_path):
    (tmp_path / "flows.json").write_text("kept")

    boxes, _ = picture(weir, CHAIN + 'FlowLog(web.end, "$OUT", SEED $SEED)', OUT="flows.json")

    assert boxes["FlowLog"] == ["FlowLog", '"flows.json"', "SEED $SEED"]
    assert {path.name for path in tmp_path.iterdir()} == {"flows.json", "graph.click"}
    assert (tmp_path / "flows.json").read_text() == "kept"


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ("</font>>]; x [label=<<b>&amp; ]]>", None),
        (r"'\N \G \n \\ \"", None),
        ("rivière 堰 🌊", None),
        ("a\x1b[0m\udcffb\uffff", r"a\x1b[0m\xffb\xef\xbf\xbf"),
        ("é" * 49, "é" * 48 + "..."),
    ],
)
def test_arguments_stay_text(weir, argument, shown):
    argument += "'" * argument.startswith("'")

    boxes, _ = picture(weir, "Idle($TEXT)", TEXT=argument)

    assert boxes == {"Idle": ["Idle", shown or argument]}


def test_a_name_that_leads_nowhere_is_refused(weir):
    result = weir.fails(CHAIN + "FlowLog(wbe.end)", "--dot")

    assert result.stdout == ""
    assert result.stderr.endswith("no element named 'wbe'; did you mean 'web'?\n")


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/*.click")), ids=lambda path: path.stem)
def test_every_shipped_graph_is_drawn(weir, path):
    if "ToSnort" in path.read_text() and "ToSnort" not in weir(None, "--help").stdout:
        pytest.skip("built without DPDK")

    boxes, edges = picture(weir, path)

    heads = {"FlowClassifier", "FromClients", "FromProgram"}
    assert any(heads & set(texts) for texts in boxes.values())
    assert "packets" in {kind for _, _, kind, _ in edges}

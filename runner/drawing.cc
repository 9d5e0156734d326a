#include "drawing.hh"
#include <click/confparse.hh>
#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <set>
#include <utility>
#include "base/eventelement.hh"
#include "diagnostics.hh"
#include "language/quoting.hh"

namespace runner {
namespace {

constexpr size_t max_characters = 48; // of one argument
constexpr int max_arguments = 12;

constexpr char heading[] = R"(digraph weir {
  graph [fontname=Helvetica, nodesep=0.4, ranksep=0.35];
  node [fontname=Helvetica, fontsize=11, shape=box, style=filled];
  edge [fontname=Helvetica, fontsize=10];
)";

namespace look {
constexpr char packet_element[] = "fillcolor=gray94";
constexpr char filter[] = R"(style="filled,rounded", fillcolor=lightgoldenrod1)";
constexpr char action[] = R"(style="filled,rounded", fillcolor=lightblue1)";
constexpr char packets[] = "class=packets, penwidth=2, weight=4";
constexpr char event[] = "class=event, color=blue3, fontcolor=blue3, arrowhead=vee";
constexpr char subscribe[] = "class=subscribe, style=dashed, color=green4, fontcolor=green4";
constexpr char unsubscribe[] =
    "class=unsubscribe, style=dashed, color=red3, fontcolor=red3, arrowhead=tee";
constexpr char with[] = "class=with, style=dotted, color=gray30, fontcolor=gray30, arrowhead=odot";
} // namespace look

/// Any bytes, as the text of an HTML-like label.
std::string label_text(const String &text, size_t limit = SIZE_MAX) {
    std::string label;
    std::string_view rest = view(text);
    for (size_t count = 0; !rest.empty() && count < limit; ++count) {
        rapidjson::MemoryStream stream(rest.data(), rest.size());
        unsigned code = 0;
        // XML allows neither control characters nor U+FFFE and U+FFFF.
        const bool shown = rapidjson::UTF8<>::Decode(stream, &code) && code >= ' ' &&
                           code != 0x7f && (code | 1) != 0xffff;
        if (!shown && strchr("\t\r\n", rest[0]) && rest[0] != '\0')
            label += ' ';
        else if (!shown)
            label += fmt::format(R"(\\x{:02x})", static_cast<uint8_t>(rest[0]));
        else if (code == '\\')
            label += R"(\\)";
        else if (code < 0x80 && strchr("<>&\"[]", static_cast<int>(code)))
            label += fmt::format("&#{};", code);
        else
            label += rest.substr(0, stream.Tell());
        rest.remove_prefix(shown ? stream.Tell() : 1);
    }
    return rest.empty() ? label : label + "...";
}

const EventElement *as_subscriber(Element *element) {
    return static_cast<EventElement *>(element->cast("EventElement"));
}

/// Removes a leading `keyword` from `argument`, if a value follows it.
bool take_keyword(String &argument, const char *keyword) {
    String rest = argument;
    if (cp_shift_spacevec(rest) != keyword || !rest)
        return false;
    argument = rest;
    return true;
}

class Drawing {
  public:
    explicit Drawing(const Graph &graph) : _graph(graph) {
        for (int index = 0; index < graph.nelements(); ++index)
            add(graph.element(index));
    }

    String text() const { return to_string(heading + _nodes + _edges + "}\n"); }

  private:
    void add(Element *element) {
        for (int port = 0; port < element->noutputs(); ++port) {
            const Element::Port &output = element->output(port);
            const String from = element->noutputs() > 1 ? "[" + String(port) + "]" : "";
            const String to = output.port() != 0 ? "to [" + String(output.port()) + "]" : "";
            add_edge(element, output.element(), look::packets, from + (from && to ? " " : "") + to);
        }

        Vector<String> arguments, shown;
        cp_argvec(_graph.declaration(element).arguments, arguments);
        for (int position = 0; position < arguments.size(); ++position)
            if (!add_as_edges(element, arguments, position) && arguments[position])
                shown.push_back(arguments[position]);
        add_node(element, shown);
        if (element->cast("EventFilter"))
            add_operands(element, shown);
    }

    /// Returns whether the argument names other elements.
    bool add_as_edges(Element *element, const Vector<String> &arguments, int position) {
        if (!as_subscriber(element))
            return false;
        String value = arguments[position];
        const bool is_one_word = view(value).find_first_of(" \t\r\n") == std::string_view::npos;
        if (take_keyword(value, "EVENT") || (position == 0 && is_one_word))
            return add_event(element, cp_unquote(value));
        if (take_keyword(value, "WITH"))
            return add_references(element, value, look::with, "with");
        if (take_keyword(value, "TARGETS") || position == 1) {
            if (element->cast("Subscribe"))
                return add_references(element, value, look::subscribe, "subscribes");
            if (element->cast("Unsubscribe"))
                return add_references(element, value, look::unsubscribe, "unsubscribes");
        }
        return false;
    }

    /// `event` is `SOURCE` or `SOURCE.KIND`.
    bool add_event(Element *element, const String &event) {
        if (event.find_left('$') >= 0)
            return false;
        const int dot = event.find_left('.');
        add_edge(find(dot < 0 ? event : event.substring(0, dot), element), element, look::event,
                 dot < 0 ? "" : event.substring(dot + 1));
        return true;
    }

    bool add_references(Element *element, const String &list, const char *look, const char *label) {
        if (list.find_left('$') >= 0)
            return false;
        Vector<String> names;
        cp_spacevec(list, names);
        for (const String &name : names)
            add_edge(element, find(cp_unquote(name), element), look, label);
        return true;
    }

    /// An expression reads another element's field as `NAME.field`.
    void add_operands(Element *element, const Vector<String> &arguments) {
        std::set<String> names;
        for (const String &argument : arguments)
            for (const char *at = argument.begin(); at < argument.end(); ++at) {
                const char *word = std::exchange(at, skip_word(at, argument.end()));
                if (at < argument.end() && *at == '.')
                    names.emplace(word, at);
            }
        for (const String &name : names)
            if (Element *peer = _graph.lookup(name, element); peer && as_subscriber(peer))
                add_edge(element, peer, look::with, "reads");
    }

    const Element *find(const String &name, const Element *context) const {
        if (const Element *found = _graph.lookup(name, context))
            return found;
        refuse(_graph.declaration(context).where(), _graph.no_such_element(name, context));
    }

    void add_node(Element *element, const Vector<String> &arguments) {
        const String name = element->name(), type = element->class_name();
        std::string label = name.starts_with(type + "@") ? "" : label_text(name) + " :: ";
        label += "<b>" + label_text(type) + "</b>";
        for (int index = 0; index < std::min(arguments.size(), max_arguments + 1); ++index)
            label += fmt::format(
                R"(<br/><font point-size="9">{}</font>)",
                index == max_arguments ? "..." : label_text(arguments[index], max_characters));
        const EventElement *subscriber = as_subscriber(element);
        const char *look = !subscriber               ? look::packet_element
                           : subscriber->is_filter() ? look::filter
                                                     : look::action;
        _nodes += fmt::format("  e{} [label=<{}>, {}];\n", element->eindex(), label, look);
    }

    void add_edge(const Element *from, const Element *to, const char *look, const String &label) {
        _edges += fmt::format("  e{} -> e{} [{}{}];\n", from->eindex(), to->eindex(), look,
                              label ? ", label=< " + label_text(label, max_characters) + " >" : "");
    }

    const Graph &_graph;
    std::string _nodes, _edges;
};

} // namespace

String draw(const Graph &graph) {
    return Drawing(graph).text();
}

} // namespace runner

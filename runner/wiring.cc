#include <click/args.hh>
#include <set>
#include "diagnostics.hh"
#include "graph.hh"

namespace runner {
namespace {

struct Range {
    int low = 0;
    int high = INT32_MAX;
};

/// `2`, `1-3`, `1-`, `-2` or `-`
Range parse_range(const String &text) {
    const int dash = text.find_left('-');
    Range range;
    IntArg().parse(dash < 0 ? text : text.substring(0, dash), range.low);
    IntArg().parse(text.substring(dash + 1), range.high);
    return range;
}

/// Returns the number of ports.
int check_ports(const Declaration &element, const String &side, Range range,
                const std::set<int> &used) {
    const int count = used.empty() ? 0 : *used.rbegin() + 1;
    if (count > range.high)
        refuse(element.where(), "has no " + side + " " + String(count - 1));
    for (int port = 0; port < std::max(count, range.low); ++port)
        if (!used.count(port))
            refuse(element.where(), side + " " + String(port) + " is not connected");
    return count;
}

/// With no queue to break it, a loop would recurse until the stack is full.
void check_for_loops(const Netlist &netlist) {
    enum Mark : uint8_t { unseen, on_path, done };
    std::vector<Mark> marks(netlist.elements.size(), unseen);
    for (int start = 0; start < static_cast<int>(marks.size()); ++start) {
        std::vector<Endpoint> path{{start, 0}};
        while (!path.empty()) {
            Endpoint &last = path.back();
            const auto next = netlist.connections.find(last);
            if (marks[last.element] == done || next == netlist.connections.end()) {
                marks[last.element] = done;
                path.pop_back();
                continue;
            }
            marks[last.element] = on_path;
            ++last.port;
            if (marks[next->second.element] == on_path)
                refuse(netlist.elements[next->second.element].where(), "is part of a loop");
            path.push_back({next->second.element, 0});
        }
    }
}

} // namespace

void check_wiring(const Netlist &netlist, const Router &router) {
    std::vector<std::set<int>> inputs(router.nelements()), outputs(router.nelements());
    for (const auto &[from, to] : netlist.connections) {
        outputs[from.element].insert(from.port);
        inputs[to.element].insert(to.port);
    }
    for (int index = 0; index < router.nelements(); ++index) {
        const Declaration &element = netlist.elements[index];
        const String ports = router.element(index)->port_count();
        const int slash = ports.find_left('/');
        const String in = slash < 0 ? ports : ports.substring(0, slash);
        const String out = ports.substring(slash + 1);
        const int count = check_ports(element, "input", parse_range(in), inputs[index]);
        check_ports(element, "output", out == "=" ? Range{count, count} : parse_range(out),
                    outputs[index]);
    }
    check_for_loops(netlist);
}

} // namespace runner

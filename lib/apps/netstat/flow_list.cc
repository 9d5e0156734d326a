#include "apps/netstat/flow_list.hh"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "output/readable.hh"

namespace weir::apps {
namespace {

using Row = FlowList::Row;

struct Column {
    std::string_view title;
    bool is_number;
};
constexpr Column columns[] = {
    {"PROTO", false}, {"CLIENT", false},  {"SERVER", false}, {"STATE", false}, {"PACKETS", true},
    {"SENT", true},   {"RECEIVED", true}, {"AGE", true},     {"IDLE", true},   {"APP", false}};
using Cells = std::array<std::string, std::size(columns)>;

std::string_view phase_of(const Flow &flow) {
    static constexpr std::string_view names[] = {"new", "established", "closed"};
    return flow.blocked ? "blocked" : names[static_cast<size_t>(flow.phase)];
}

/// For TCP, the client's and then the server's, if they differ.
std::string state_of(const Flow &flow) {
    if (!flow.tracked || flow.blocked)
        return std::string(phase_of(flow));
    const std::string_view client = name_of(flow.tcp[to_server].state);
    const std::string_view server = name_of(flow.tcp[to_client].state);
    return client == server ? std::string(client) : fmt::format("{}/{}", client, server);
}

bool comes_before(const Row *a, const Row *b) {
    const auto rank = [](const Flow &flow) {
        return std::tuple(flow.phase == Phase::closed, ~(flow.bytes[0] + flow.bytes[1]),
                          flow.first_time);
    };
    if (rank(a->flow) != rank(b->flow))
        return rank(a->flow) < rank(b->flow);
    return std::memcmp(&a->flow.key, &b->flow.key, sizeof(FlowKey)) < 0;
}

Cells cells_of(const Row &row, Time now) {
    const Flow &flow = row.flow;
    return {output::readable_protocol(flow.key.protocol),
            output::Endpoint::of(flow, to_server).text(),
            output::Endpoint::of(flow, to_client).text(),
            state_of(flow),
            std::to_string(flow.packets[to_server] + flow.packets[to_client]),
            output::readable_amount(flow.bytes[to_server], "B"),
            output::readable_amount(flow.bytes[to_client], "B"),
            output::readable_span(now - flow.first_time),
            output::readable_span(now - flow.last_time),
            row.app_proto.empty() ? "-" : row.app_proto};
}

std::string aligned(const std::vector<Cells> &lines) {
    std::array<size_t, std::size(columns)> widths{};
    for (const Cells &cells : lines)
        for (size_t i = 0; i < cells.size(); ++i)
            widths[i] = std::max(widths[i], cells[i].size());
    std::string text;
    for (const Cells &cells : lines) {
        for (size_t i = 0; i + 1 < cells.size(); ++i)
            text += columns[i].is_number ? fmt::format("{:>{}}  ", cells[i], widths[i])
                                         : fmt::format("{:<{}}  ", cells[i], widths[i]);
        text += cells.back() + "\n";
    }
    return text;
}

} // namespace

void FlowLister::handle(const Event &event, Control &control) {
    if (!event.flow)
        return;
    Row &row = _rows[event.slot];
    row.flow = *event.flow;
    if (row.flow.labelled && row.app_proto != control.app_proto())
        row.app_proto = control.app_proto();
    _now = std::max(_now, event.time);
}

std::string flow_table(const std::vector<const FlowList *> &lists, size_t max_rows) {
    std::vector<const Row *> top; // a heap, with the row that would come last in front
    std::map<std::string_view, size_t> by_phase;
    size_t total = 0;
    Time now = 0;
    const auto consider = [&](const Row &row) {
        ++total;
        ++by_phase[phase_of(row.flow)];
        if (top.size() == max_rows) {
            if (top.empty() || !comes_before(&row, top.front()))
                return;
            std::pop_heap(top.begin(), top.end(), comes_before);
            top.pop_back();
        }
        top.push_back(&row);
        std::push_heap(top.begin(), top.end(), comes_before);
    };
    for (const FlowList *list : lists) {
        now = std::max(now, list->now);
        if (list->rows)
            list->rows->for_each(consider);
    }
    std::sort_heap(top.begin(), top.end(), comes_before);

    std::string totals = fmt::format("flows: {}", total);
    for (const auto &[phase, count] : by_phase)
        totals += fmt::format(", {}: {}", phase, count);
    if (top.size() < total)
        totals += fmt::format(", not shown: {}", total - top.size());

    std::vector<Cells> lines(1);
    for (size_t i = 0; i < std::size(columns); ++i)
        lines[0][i] = columns[i].title;
    for (const Row *row : top)
        lines.push_back(cells_of(*row, now));
    return totals + "\n" + aligned(lines);
}

} // namespace weir::apps

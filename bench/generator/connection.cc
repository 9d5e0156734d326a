#include "connection.hh"

#include <algorithm>
#include <numeric>

namespace weir::bench {

Order with_late_segments(size_t segments, unsigned late_percent, Random &random) {
    Order order(segments);
    std::iota(order.begin(), order.end(), 0);
    // Working backwards moves no segment twice.
    for (auto segment = order.rbegin(); segment != order.rend(); ++segment) {
        const size_t later = segment - order.rbegin();
        if (later > 0 && random.percent(late_percent)) {
            const auto next = segment.base();
            std::rotate(next - 1, next, next + random.between(1, std::min<size_t>(later, 8)));
        }
    }
    return order;
}

Order reversed(size_t segments) {
    Order order(segments);
    std::iota(order.rbegin(), order.rend(), 0);
    return order;
}

Connection::Connection(Host client_host, Host server_host)
    : _hosts{std::move(client_host), std::move(server_host)} {
    control(client, syn);
    control(server, syn | ack);
    control(client, ack);
}

void Connection::control(Role sender, uint8_t flags) {
    Host &host = _hosts[sender];
    _script.push_back({sender, flags, 0, host.next, host.received});
    if (flags & (syn | fin))
        _hosts[peer(sender)].received = ++host.next;
}

void Connection::transfer(Role sender, size_t segment, const Order &order) {
    Host &host = _hosts[sender];
    const auto offset = [&](size_t index) {
        return static_cast<uint32_t>(std::min(index * segment, host.stream.size()));
    };
    std::vector<bool> arrived(order.size() + 1);
    size_t in_order = 0;
    for (const uint32_t index : order) {
        const bool last = index + 1 == order.size();
        _script.push_back({sender, static_cast<uint8_t>(last ? psh | ack : ack),
                           static_cast<uint16_t>(offset(index + 1) - offset(index)),
                           host.next + offset(index), host.received});
        const size_t before = in_order;
        for (arrived[index] = true; arrived[in_order];)
            ++in_order;
        _hosts[peer(sender)].received = host.next + offset(in_order);
        if (in_order != before + 1 || in_order % 2 == 0 || last)
            control(peer(sender), ack);
    }
    host.next += host.stream.size();
}

void Connection::close() {
    control(server, fin | ack);
    control(client, fin | ack);
    control(server, ack);
}

void Connection::write_next(Capture &capture) {
    const Step &step = _script[_written++];
    Host &from = _hosts[step.sender];
    const Host &to = _hosts[peer(step.sender)];
    std::string_view payload;
    if (step.length > 0)
        payload = std::string_view(from.stream).substr(step.sequence - 1, step.length);
    from.timestamp = capture.milliseconds();
    from.packets += 1;
    from.frame_bytes += capture.write({from.endpoint, to.endpoint, from.isn + step.sequence,
                                       to.isn + step.acknowledgement, step.flags, from.timestamp,
                                       to.timestamp, payload});
}

} // namespace weir::bench

#include "detect/rules/value_set.hh"

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

constexpr unsigned max_nesting = 32;

template <typename T>
class ListReader {
  public:
    using Span = Interval<T>;
    using Spans = std::vector<Span>;

    ListReader(std::string_view text, Span (*read_value)(std::string_view))
        : _whole(text), _rest(text), _read_value(read_value) {}

    IntervalSet<T> read() {
        List list;
        read_item(list, 0);
        if (!trimmed(_rest).empty())
            reject("{} is not a list", quote(_whole));
        IntervalSet<T> set(members(std::move(list)));
        if (set.empty())
            reject("{} leaves nothing to match", quote(_whole));
        return set;
    }

  private:
    static constexpr T top = static_cast<T>(~T{0});

    /// What is excluded anywhere in a list is excluded from all of it.
    struct List {
        Spans included;
        Spans excluded;
    };

    bool skip(std::string_view mark) {
        _rest = trimmed(_rest);
        return skip_prefix(_rest, mark);
    }

    void read_item(List &list, unsigned depth) {
        if (depth > max_nesting)
            reject("a list is nested more than {} deep", max_nesting);
        if (skip("!")) {
            List negated;
            read_item(negated, depth + 1);
            const Spans spans = members(std::move(negated));
            list.excluded.insert(list.excluded.end(), spans.begin(), spans.end());
        } else if (skip("[")) {
            do
                read_item(list, depth + 1);
            while (skip(","));
            if (!skip("]"))
                reject("{} lacks a ']'", quote(_whole));
        } else {
            const std::string_view word = _rest.substr(0, _rest.find_first_of(",]"));
            _rest.remove_prefix(word.size());
            list.included.push_back(
                lower_case(trimmed(word)) == "any" ? Span{0, top} : _read_value(trimmed(word)));
        }
    }

    static Spans complement(Spans spans) {
        const IntervalSet<T> set(std::move(spans));
        Spans gaps;
        T next = 0;
        for (const Span &span : set.intervals()) {
            if (span.low > next)
                gaps.push_back({next, static_cast<T>(span.low - 1)});
            if (span.high == top)
                return gaps;
            next = span.high + 1;
        }
        gaps.push_back({next, top});
        return gaps;
    }

    static Spans members(List list) {
        if (!list.included.empty())
            for (const Span &outside : complement(std::move(list.included)))
                list.excluded.push_back(outside);
        return complement(std::move(list.excluded));
    }

    std::string_view _whole;
    std::string_view _rest;
    Span (*_read_value)(std::string_view);
};

/// The length of a prefix, from a number or from a netmask such as `255.255.0.0`.
unsigned prefix_length(std::string_view text, unsigned width) {
    const std::optional<IpNumber> mask = parse_ip_address(text);
    if (!mask || mask->width() != 32 || width != 32)
        return decimal(text, 0, width);
    const auto host_bits = ~static_cast<uint32_t>(mask->bits);
    if ((host_bits & (host_bits + 1)) != 0)
        reject("the netmask {} has a hole", quote(text));
    return width - __builtin_popcount(host_bits);
}

/// Like Snort, it ignores bits beyond the prefix length.
Interval<Host> read_prefix(std::string_view text) {
    std::optional<IpPrefix> prefix = parse_ip_prefix(text);
    if (!prefix)
        reject("{} is not an address", quote(text));
    if (!prefix->length) // `decimal` takes a plus sign too, and says what is wrong with the rest
        prefix->length = prefix_length(cut(text, '/').second, prefix->address.width());
    const auto [low, high] = prefix->range();
    return {host_of(low), host_of(high)};
}

/// A prefix, or a range such as `10.0.0.5-10.0.0.9`.
Interval<Host> read_hosts(std::string_view text) {
    const std::optional<IpNumber> first = parse_ip_address(cut(text, '-').first);
    const std::optional<IpNumber> last = parse_ip_address(cut(text, '-').second);
    if (!first || !last || first->width() != last->width())
        return read_prefix(text);
    if (first->bits > last->bits)
        reject("the range {} runs backwards", quote(text));
    return {host_of(*first), host_of(*last)};
}

PortRange read_port_range(std::string_view text) {
    const auto port = [](std::string_view word) -> uint16_t {
        return decimal(word, 0, UINT16_MAX);
    };
    if (text.find(':') == std::string_view::npos)
        return {port(text), port(text)};
    const auto [first, last] = cut(text, ':');
    const PortRange span{port(first.empty() ? "0" : first), port(last.empty() ? "65535" : last)};
    if (span.low > span.high)
        reject("the range {} runs backwards", quote(text));
    return span;
}

} // namespace

HostSet parse_hosts(std::string_view text) {
    return ListReader<Host>(text, read_hosts).read();
}

PortSet parse_ports(std::string_view text) {
    return ListReader<uint16_t>(text, read_port_range).read();
}

} // namespace weir::detect::rules

#include "detect/rules/value_set.hh"

#include <arpa/inet.h>

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

constexpr unsigned max_nesting = 32;

template <typename T>
class ListReader {
  public:
    using Span = typename ValueSet<T>::Span;
    using Spans = std::vector<Span>;

    ListReader(std::string_view text, Span (*read_value)(std::string_view))
        : _whole(text), _rest(text), _read_value(read_value) {}

    ValueSet<T> read() {
        List list;
        read_item(list, 0);
        if (!trimmed(_rest).empty())
            reject("{} is not a list", quote(_whole));
        ValueSet<T> set{members(std::move(list))};
        if (set.spans.empty())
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
        std::sort(spans.begin(), spans.end(),
                  [](const Span &a, const Span &b) { return a.first < b.first; });
        Spans gaps;
        T next = 0;
        for (const Span &span : spans) {
            if (span.first > next)
                gaps.push_back({next, static_cast<T>(span.first - 1)});
            if (span.last == top)
                return gaps;
            next = std::max<T>(next, span.last + 1);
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

HostSet::Span read_prefix(std::string_view text) {
    const auto [name, length] = cut(text, '/');
    const uint8_t version = name.find(':') == std::string_view::npos ? 4 : 6;
    Address address{};
    if (inet_pton(version == 4 ? AF_INET : AF_INET6, std::string(name).c_str(), &address) != 1)
        reject("{} is not an address", quote(text));

    const unsigned width = version == 4 ? 32 : 128;
    const unsigned free_bits = name.size() == text.size() ? 0 : width - decimal(length, 0, width);
    const Host free = free_bits == 128 ? ~Host{0} : (Host{1} << free_bits) - 1;
    const Host host = host_of(address, version);
    return {host & ~free, host | free};
}

PortSet::Span read_port_range(std::string_view text) {
    const auto port = [](std::string_view word) -> uint16_t {
        return decimal(word, 0, UINT16_MAX);
    };
    if (text.find(':') == std::string_view::npos)
        return {port(text), port(text)};
    const auto [first, last] = cut(text, ':');
    const PortSet::Span span{port(first.empty() ? "0" : first),
                             port(last.empty() ? "65535" : last)};
    if (span.first > span.last)
        reject("the range {} runs backwards", quote(text));
    return span;
}

} // namespace

Host host_of(const Address &address, uint8_t ip_version) {
    const Bytes bytes{address.data(), address.size()};
    if (ip_version == 4)
        return Host{0xffff} << 32 | bytes.be32(0);
    return Host{__builtin_bswap64(bytes.load<uint64_t>(0))} << 64 |
           __builtin_bswap64(bytes.load<uint64_t>(8));
}

HostSet parse_hosts(std::string_view text) {
    return ListReader<Host>(text, read_prefix).read();
}

PortSet parse_ports(std::string_view text) {
    return ListReader<uint16_t>(text, read_port_range).read();
}

} // namespace weir::detect::rules

#include "engine/layers/layer_detail.hh"

#include <arpa/inet.h>
#include <fmt/format.h>

namespace weir::engine::layers {
namespace {

std::string address_text(Bytes address) {
    if (address.size != sizeof(in_addr) && address.size != sizeof(in6_addr))
        return {};
    char text[INET6_ADDRSTRLEN];
    return inet_ntop(address.size == sizeof(in_addr) ? AF_INET : AF_INET6, address.data, text,
                     sizeof text);
}

} // namespace

std::vector<std::string> field_names(const LayerInfo &layer) {
    std::vector<std::string> names;
    const auto add = [&](List<Field> fields) {
        for (const Field &field : fields)
            if (std::find(names.begin(), names.end(), field.name) == names.end())
                names.emplace_back(field.name);
    };
    add(layer.fields);
    for (const EventInfo &event : layer.events)
        add(event.fields);
    return names;
}

void describe(List<Field> names, const Value *values, Fields &fields) {
    for (const auto &[name, format] : names) {
        const auto &[number, bytes] = *values++;
        switch (format) {
        case Format::number:
            fields.number(name, number);
            break;
        case Format::flag:
            fields.flag(name, number != 0);
            break;
        case Format::text:
            fields.text(name, bytes.text());
            break;
        case Format::hex:
            fields.text(name, fmt::format("{:02x}", fmt::join(bytes, "")));
            break;
        case Format::address:
            fields.text(name, address_text(bytes));
            break;
        }
    }
}

} // namespace weir::engine::layers

#include "io/capture/format.hh"

#include <fmt/format.h>

#include "io/capture/pcap.hh"
#include "io/capture/pcapng.hh"

namespace weir::io::capture {
namespace {

using namespace std::string_view_literals;

struct Signature {
    size_t offset;
    std::string_view magic;
    const char *description;
};

constexpr Signature signatures[] = {
    {0, "PK\x03\x04", "a zip archive; unpack it first"},
    {0, "7z\xbc\xaf", "a 7z archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "snoop\0"sv, "a snoop capture; convert it with editcap"},
    {0, "GMBU", "a Network Monitor capture; convert it with editcap"},
    {0, "\xff\xfe", "UTF-16 text, which PowerShell's > makes of a capture"},
    {0, "version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
};

bool is_text(Bytes bytes) {
    return std::all_of(bytes.begin(), bytes.end(),
                       [](uint8_t byte) { return byte >= ' ' || (byte >= '\t' && byte <= '\r'); });
}

} // namespace

Record Format::refuse(const char *problem, uint64_t value) {
    _problem = fmt::format(fmt::runtime(problem), value);
    return {Record::corrupt, 0};
}

Record Format::refuse_oversized(uint64_t size) {
    _problem = fmt::format("a length of {} is above the limit of {} MiB", size, max_record >> 20);
    return {Record::corrupt, 0};
}

std::unique_ptr<Format> detect_format(Bytes start) {
    if (start.size < magic_size)
        return nullptr;
    if (Pcap::recognises(start))
        return std::make_unique<Pcap>();
    if (Pcapng::recognises(start))
        return std::make_unique<Pcapng>();
    return nullptr;
}

std::string describe_unknown_format(Bytes start) {
    const std::string verdict = "not a pcap or pcapng capture";
    for (const auto &[offset, magic, description] : signatures)
        if (start.after(offset).first(magic.size()).text() == magic)
            return verdict + ": it is " + description;
    if (start.size < magic_size)
        return verdict + ": it is too short";
    return verdict + (is_text(start.first(256)) ? ": it is text" : "");
}

} // namespace weir::io::capture

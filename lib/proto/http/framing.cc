#include "proto/http/framing.hh"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

using namespace ascii;

constexpr std::pair<std::string_view, Coding> coding_names[] = {
    {"gzip", Coding::gzip},         {"x-gzip", Coding::gzip}, {"deflate", Coding::deflate},
    {"x-deflate", Coding::deflate}, {"br", Coding::brotli},   {"zstd", Coding::zstd}};

/// `identity`, and what misconfigured servers send in its place. No receiver decodes these.
bool means_identity(std::string_view name) {
    constexpr std::string_view prefixes[] = {"identity", "none",   "null",    "binary", "7bit",
                                             "8bit",     "text",   "plain",   "utf",    "iso-",
                                             "ascii",    "us-asc", "windows-"};
    return name.find_first_of("/=") != std::string_view::npos ||
           std::any_of(std::begin(prefixes), std::end(prefixes),
                       [&](std::string_view prefix) { return starts_with(name, prefix); });
}

bool separates_codings(char byte) {
    return static_cast<uint8_t>(byte) <= ' ' || byte == ',' || byte == ';' || byte == '"';
}

} // namespace

void Codings::add(Coding coding, bool of_transfer) {
    if (count == limit) {
        too_many = true;
        return;
    }
    list[count++] = coding;
    if (!of_transfer)
        std::rotate(list.begin() + content_count++, list.begin() + count - 1, list.begin() + count);
}

void HttpFraming::add(std::string_view name, std::string_view value, bool regular) {
    if (same(name, "content-length")) {
        add_lengths(value, regular);
    } else if (same(name, "transfer-encoding")) {
        _uncertain_chunks |= !regular || !same(value, "chunked") || _saw_transfer_encoding;
        _saw_transfer_encoding = true;
        add_codings(value, true);
    } else if (same(name, "content-encoding")) {
        add_codings(value, false);
    } else if (same(name, "x-amz-content-sha256")) {
        // S3 goes by this header, and some of its clients name no coding.
        _aws_chunked |= starts_with(value, "streaming-");
    } else if (same(name, "upgrade")) {
        upgrade = true;
    } else if (same(name, "expect")) {
        expects_continue = same(value, "100-continue");
    }
}

void HttpFraming::finish(bool is_request, std::string_view version) {
    if (_unreadable_length)
        length.reset();
    if (chunked) {
        // HTTP/1.0 has no chunks, and simple servers go by the length if there is one.
        uncertain = _uncertain_chunks || version != "HTTP/1.1" ||
                    (is_request && (length || _unreadable_length));
        may_end_early = uncertain && length;
    } else {
        uncertain = _uncertain_length || (_saw_transfer_encoding && length);
    }
    if (!is_request)
        return;
    // S3 removes aws-chunked framing first, wherever the header lists it. No client removes it, and
    // on a response the label is only left over from the upload.
    if (_aws_chunked)
        codings.add(Coding::aws_chunked, false);
    // A server that ignores the framing of a request gives it no body at all.
    may_end_early |= uncertain;
    if (!chunked && !length && !_unreadable_length)
        length = 0;
}

void HttpFraming::add_lengths(std::string_view list, bool regular) {
    _uncertain_length |=
        !regular || list.empty() || !std::all_of(list.begin(), list.end(), is_digit);
    while (!list.empty()) {
        std::string_view item = trim(take_until(list, ','));
        if (starts_with(item, "+"))
            item.remove_prefix(1);
        uint64_t value = 0;
        const char *end = item.data() + item.size();
        const auto [rest, error] = std::from_chars(item.data(), end, value);
        // Some receivers read `1_0` as ten, and `0x10` as sixteen.
        const bool readable =
            error == std::errc() && (rest == end || is_space(*rest) || *rest == ';');
        _unreadable_length |= !readable;
        if (!readable || value != length.value_or(value))
            malformed = may_end_early = _uncertain_length = true;
        length = std::max(value, length.value_or(0));
    }
}

void HttpFraming::add_codings(std::string_view list, bool of_transfer) {
    while (!list.empty()) {
        const std::string_view name =
            take(list, std::find_if(list.begin(), list.end(), separates_codings) - list.begin());
        take(list, 1);
        const auto *known = std::find_if(std::begin(coding_names), std::end(coding_names),
                                         [&](const auto &each) { return same(name, each.first); });
        if (known != std::end(coding_names))
            codings.add(known->second, of_transfer);
        else if (of_transfer && contains(name, "chunked"))
            chunked = true;
        else if (same(name, "aws-chunked"))
            _aws_chunked = true;
        else if (!name.empty() && !same(name, "chunked") && !means_identity(name))
            codings.add(Coding::unknown, of_transfer);
    }
}

} // namespace weir::proto

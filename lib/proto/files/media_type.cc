// libmagic knows more types, but takes about a millisecond for a text or an unknown file. That is
// too long for a thread that carries packets, since one packet can hold many files.
#include "proto/files/media_type.hh"

#include "base/ascii.hh"

namespace weir::proto {
namespace {

using namespace std::string_view_literals;

struct TypeSignature {
    std::string_view bytes;
    std::string_view type;
    size_t offset = 0;
};

/// The first that fits decides.
constexpr TypeSignature type_signatures[] = {
    {"\x89PNG\r\n\x1A\n", "image/png"},
    {"\xFF\xD8\xFF", "image/jpeg"},
    {"GIF87a", "image/gif"},
    {"GIF89a", "image/gif"},
    {"WEBPVP8", "image/webp", 8},
    {"II*\0"sv, "image/tiff"},
    {"MM\0*"sv, "image/tiff"},
    {"ftypavif", "image/avif", 4},
    {"ftypheic", "image/heic", 4},
    {"ftypqt", "video/quicktime", 4},
    {"ftyp", "video/mp4", 4},
    {"\0\0\1\0"sv, "image/vnd.microsoft.icon"},
    {"\x1A\x45\xDF\xA3", "video/x-matroska"},
    {"AVI LIST", "video/x-msvideo", 8},
    {"FLV\1", "video/x-flv"},
    {"WAVEfmt", "audio/x-wav", 8},
    {"OggS\0"sv, "application/ogg"},
    {"fLaC", "audio/flac"},
    {"ID3\3", "audio/mpeg"},
    {"ID3\4", "audio/mpeg"},
    {"wOFF", "font/woff"},
    {"wOF2", "font/woff2"},
    {"%PDF-", "application/pdf"},
    {"%!PS", "application/postscript"},
    {"{\\rtf", "text/rtf"},
    {"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "application/x-ole-storage"},
    {"PK\3\4", "application/zip"},
    {"PK\5\6", "application/zip"},
    {"\x1F\x8B\x08", "application/gzip"},
    {"1AY&SY", "application/x-bzip2", 4},
    {"\3757zXZ\0"sv, "application/x-xz"},
    {"\x28\xB5\x2F\xFD", "application/zstd"},
    {"7z\xBC\xAF\x27\x1C", "application/x-7z-compressed"},
    {"Rar!\x1A\x07", "application/vnd.rar"},
    {"MSCF\0\0\0\0"sv, "application/vnd.ms-cab-compressed"},
    {"!<arch>\ndebian", "application/vnd.debian.binary-package"},
    {"\xED\xAB\xEE\xDB", "application/x-rpm"},
    {"ustar", "application/x-tar", 257},
    {"MZ", "application/x-dosexec"},
    {"\177ELF", "application/x-executable"},
    {"\xCF\xFA\xED\xFE", "application/x-mach-binary"},
    {"\xCE\xFA\xED\xFE", "application/x-mach-binary"},
    {"dex\n0", "application/vnd.android.dex"},
    {"\0asm"sv, "application/wasm"},
    {"L\0\0\0\1\x14\2\0"sv, "application/x-ms-shortcut"},
    {"SQLite format 3\0"sv, "application/vnd.sqlite3"},
    {"\xD4\xC3\xB2\xA1", "application/vnd.tcpdump.pcap"},
    {"#!/", "text/x-script"},
    {"\xFF\xFE", "text/plain"},
    {"\xFE\xFF", "text/plain"},
};

/// These may follow white space, and be in any letter case.
constexpr TypeSignature markup_signatures[] = {
    {"<!doctype html", "text/html"}, {"<html", "text/html"},    {"<head", "text/html"},
    {"<body", "text/html"},          {"<script", "text/html"},  {"<iframe", "text/html"},
    {"<title", "text/html"},         {"<svg", "image/svg+xml"}, {"<?xml", "text/xml"},
    {"<?php", "text/x-php"},
};

std::string_view without_leading_space(std::string_view sample) {
    const size_t byte_order_mark = sample.substr(0, 3) == "\xEF\xBB\xBF" ? 3 : 0;
    return ascii::trim_front(sample.substr(byte_order_mark));
}

} // namespace

std::string_view sniff_media_type(std::string_view first_bytes) {
    const std::string_view sample = first_bytes.substr(0, type_sample_size);
    for (const auto &[bytes, type, offset] : type_signatures)
        if (offset < sample.size() && sample.substr(offset, bytes.size()) == bytes)
            return type;
    const std::string_view text = without_leading_space(sample);
    for (const TypeSignature &markup : markup_signatures)
        if (ascii::starts_with(text, markup.bytes))
            return markup.type;
    return std::all_of(text.begin(), text.end(), ascii::is_text) ? "text/plain"
                                                                 : "application/octet-stream";
}

bool is_partial_signature(std::string_view first_bytes) {
    for (const auto &[bytes, type, offset] : type_signatures)
        if (offset == 0 && first_bytes.size() < bytes.size() &&
            bytes.substr(0, first_bytes.size()) == first_bytes)
            return true;
    const std::string_view text = without_leading_space(first_bytes);
    return std::any_of(std::begin(markup_signatures), std::end(markup_signatures),
                       [&](const TypeSignature &markup) {
                           return text.size() < markup.bytes.size() &&
                                  ascii::starts_with(markup.bytes, text);
                       });
}

} // namespace weir::proto

#include "proto/mime/encoded_words.hh"

#include "base/ascii.hh"
#include "proto/mime/transfer_decoder.hh"

namespace weir::proto {
namespace {

/// Removes the encoded word that `text` starts with, if it does.
std::optional<std::string> take_encoded_word(std::string_view &text) {
    std::string_view rest = text.substr(2);
    std::string_view charset = ascii::take_until(rest, '?');
    const std::string_view coding = ascii::take_until(rest, '?');
    std::string encoded(ascii::take_until(rest, '?'));
    const bool is_base64 = ascii::same(coding, "b");
    if ((!is_base64 && !ascii::same(coding, "q")) || ascii::take(rest, 1) != "=")
        return std::nullopt;
    text = rest;
    if (!is_base64)
        std::replace(encoded.begin(), encoded.end(), '_', ' ');
    TransferDecoder decoder(is_base64 ? TransferDecoder::Coding::base64
                                      : TransferDecoder::Coding::quoted_printable);
    std::vector<uint8_t> decoded;
    decoder.add(encoded, decoded);
    decoder.finish(decoded);
    // A language may follow the asterisk.
    return utf8_of_charset(ascii::take_until(charset, '*'),
                           Bytes{decoded.data(), decoded.size()}.text());
}

} // namespace

std::string utf8_of_charset(std::string_view charset, std::string_view text) {
    if (!ascii::same(charset, "iso-8859-1"))
        return std::string(text);
    std::string converted;
    for (const uint8_t byte : ascii::bytes_of(text)) {
        if (byte >= 0x80)
            converted += static_cast<char>(0xC0 | byte >> 6);
        converted += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
    }
    return converted;
}

std::string decode_words(std::string_view text) {
    std::string decoded;
    bool follows_word = false;
    while (!text.empty()) {
        const std::string_view plain = ascii::take(text, text.find("=?"));
        const std::optional<std::string> word =
            text.empty() ? std::nullopt : take_encoded_word(text);
        if (!(follows_word && word && ascii::trim(plain).empty())) // such blanks only join words
            decoded += plain;
        decoded += word ? std::string_view(*word) : ascii::take(text, 2);
        follows_word = word.has_value();
    }
    return decoded;
}

} // namespace weir::proto

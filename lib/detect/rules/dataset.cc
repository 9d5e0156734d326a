#include "detect/rules/dataset.hh"

#include <openssl/evp.h>

#include <algorithm>
#include <mutex>

#include "base/ascii.hh"
#include "base/base64.hh"
#include "base/hex.hh"
#include "base/ip_address.hh"
#include "detect/rules/replace_file.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// What a value costs beside its bytes.
constexpr uint64_t dataset_entry_size = 80;

std::string decoded_base64(std::string_view text) {
    std::vector<uint8_t> bytes;
    Base64 decoder;
    for (const char character : text) {
        if (character != '=' && Base64::value_of(character) < 0)
            reject("{} is not in base64, as the values of a string dataset must be", quote(text));
        decoder.add(character, bytes);
    }
    return {bytes.begin(), bytes.end()};
}

std::string encoded_base64(std::string_view bytes) {
    std::vector<uint8_t> text((bytes.size() + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text.data(), ascii::bytes_of(bytes).data, static_cast<int>(bytes.size()));
    return {text.begin(), text.end() - 1};
}

std::string address_bytes(std::string_view text) {
    const std::optional<IpNumber> address = parse_ip_address(text);
    if (!address)
        reject("{} is not an IP address", quote(text));
    std::string bytes;
    for (unsigned shift = address->width(); shift != 0; shift -= 8)
        bytes += static_cast<char>(address->bits >> (shift - 8));
    return bytes;
}

} // namespace

std::string Dataset::value_of(std::string_view text) const {
    std::string value = _type == Type::string ? decoded_base64(text)
                        : _type >= Type::ipv4 ? address_bytes(text)
                                              : hex_bytes(text);
    constexpr std::string_view names[] = {"a string",       "an MD5 hash",     "a SHA-1 hash",
                                          "a SHA-256 hash", "an IPv4 address", "an IP address"};
    if (!fits(value))
        reject("{} is not {}", quote(text), names[static_cast<size_t>(_type)]);
    return value;
}

std::string Dataset::text_of(const std::string &value) const {
    return _type == Type::string ? encoded_base64(value)
           : _type >= Type::ipv4 ? address_text(ascii::bytes_of(value))
                                 : hex_of(ascii::bytes_of(value));
}

bool Dataset::fits(std::string_view value) const {
    constexpr size_t sizes[] = {0, 16, 20, 32, 4, 16};
    return _type == Type::string || value.size() == sizes[static_cast<size_t>(_type)] ||
           (_type == Type::ip && value.size() == 4);
}

// A line has a value, and then a reputation after a comma or, as `md5sum` writes, a name after a
// space.
void Dataset::load(const std::filesystem::path &path) {
    const std::unique_lock lock(_mutex);
    try {
        for_each_line(read_text_file(path), path, [&](std::string_view line, size_t) {
            auto [text, reputation] = cut(line, ',');
            if (std::string_view name = text; _type != Type::string) {
                text = take_word(name);
                reputation = name.empty() ? reputation : ""; // the comma is part of the name
            }
            _values[value_of(text)] = reputation.empty() ? 0 : decimal(reputation, 0, UINT16_MAX);
        });
    } catch (const std::runtime_error &error) {
        reject("{}", printable(error.what()));
    }
}

void Dataset::check_replaceable(const std::filesystem::path &path) const {
    std::error_code missing;
    if (std::filesystem::exists(path, missing))
        Dataset(_type).load(path);
    else if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), missing))
        reject("{} cannot be saved, because its folder does not exist", quote(path.native()));
}

void Dataset::save_to(const std::filesystem::path &path) {
    check_replaceable(path);
    const std::unique_lock lock(_mutex);
    _path = path;
}

void Dataset::save() const {
    const std::shared_lock lock(_mutex);
    if (_path.empty())
        return;
    check_replaceable(_path); // again, since the run may have put its log there
    std::vector<std::string> lines;
    lines.reserve(_values.size());
    for (const auto &[value, reputation] : _values)
        lines.push_back(text_of(value) +
                        (reputation != 0 ? fmt::format(",{}\n", reputation) : "\n"));
    std::sort(lines.begin(), lines.end());
    std::string text;
    for (const std::string &line : lines)
        text += line;
    replace_file(_path, {text});
}

std::optional<uint16_t> Dataset::find(std::string_view value) const {
    const std::shared_lock lock(_mutex);
    const auto found = _values.find(std::string(value));
    return found == _values.end() ? std::nullopt : std::optional(found->second);
}

bool Dataset::add(std::string_view value) {
    const std::unique_lock lock(_mutex);
    const uint64_t size = dataset_entry_size + value.size();
    if (_used + size > _memory)
        return _values.count(std::string(value)) != 0;
    if (_values.emplace(value, 0).second)
        _used += size;
    return true;
}

void Dataset::remove(std::string_view value) {
    const std::unique_lock lock(_mutex);
    if (_values.erase(std::string(value)) != 0)
        _used -= std::min<uint64_t>(_used, dataset_entry_size + value.size());
}

} // namespace weir::detect::rules

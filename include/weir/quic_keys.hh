// Removes the protection of a QUIC Initial packet (RFC 9001, section 5, and RFC 9369). It is inline,
// because generated modules use it and cannot link to the library. It needs OpenSSL's libcrypto.
#pragma once

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "weir/bytes.hh"

namespace weir::proto {

/// The keys with which one end protects its Initial packets. Anyone can derive them.
class QuicKeys {
  public:
    static constexpr uint32_t version_1 = 1, version_2 = 0x6B3343CF, google_50 = 0x51303530;

    struct Opened {
        uint32_t number;
        Bytes frames;
    };

    /// `connection_id` is the destination of the client's first packet, or of its first after a
    /// Retry. The result is empty for a version whose keys are unknown.
    static std::optional<QuicKeys> derive(uint32_t version, Bytes connection_id, bool of_client);

    /// Decrypts the packet into `scratch`, which must be as large. `number_at` is the offset of its
    /// packet number. The result is empty if the packet is cut short, or the keys do not fit.
    std::optional<Opened> open(Bytes packet, size_t number_at, uint32_t last_number,
                               uint8_t *scratch) const;

  private:
    using Secret = std::array<uint8_t, 32>;
    using Salt = std::array<uint8_t, 20>;

    static std::optional<Salt> salt_of(uint32_t version);
    static Secret hmac(Bytes key, Bytes message);
    static Secret expand(const Secret &secret, const std::string &label, char size);
    static uint32_t whole_number(uint32_t low_bytes, size_t size, uint32_t last);

    Secret _key{}, _iv{}, _header{};
};

inline std::optional<QuicKeys::Salt> QuicKeys::salt_of(uint32_t version) {
    constexpr uint32_t facebook_draft_27 = 0xFACEB002;
    const uint32_t draft = version >> 8 == 0xFF0000 ? version & 0xFF : 0;
    if (version == version_1 || draft == 33 || draft == 34)
        return Salt{0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17,
                    0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad, 0xcc, 0xbb, 0x7f, 0x0a};
    if (version == version_2)
        return Salt{0x0d, 0xed, 0xe3, 0xde, 0xf7, 0x00, 0xa6, 0xdb, 0x81, 0x93,
                    0x81, 0xbe, 0x6e, 0x26, 0x9d, 0xcb, 0xf9, 0xbd, 0x2e, 0xd9};
    if (draft >= 29 && draft <= 32)
        return Salt{0xaf, 0xbf, 0xec, 0x28, 0x99, 0x93, 0xd2, 0x4c, 0x9e, 0x97,
                    0x86, 0xf1, 0x9c, 0x61, 0x11, 0xe0, 0x43, 0x90, 0xa8, 0x99};
    if ((draft >= 23 && draft <= 28) || version == facebook_draft_27)
        return Salt{0xc3, 0xee, 0xf7, 0x12, 0xc7, 0x2e, 0xbb, 0x5a, 0x11, 0xa7,
                    0xd2, 0x43, 0x2b, 0xb4, 0x63, 0x65, 0xbe, 0xf9, 0xf5, 0x02};
    if (version == google_50)
        return Salt{0x50, 0x45, 0x74, 0xef, 0xd0, 0x66, 0xfe, 0x2f, 0x9d, 0x94,
                    0x5c, 0xfc, 0xdb, 0xd3, 0xa7, 0xf0, 0xd3, 0xb5, 0x6b, 0x45};
    return std::nullopt;
}

inline QuicKeys::Secret QuicKeys::hmac(Bytes key, Bytes message) {
    Secret digest{};
    HMAC(EVP_sha256(), key.data, static_cast<int>(key.size), message.data, message.size,
         digest.data(), nullptr);
    return digest;
}

/// TLS 1.3's HKDF-Expand-Label, whose first block is all that QUIC needs.
inline QuicKeys::Secret QuicKeys::expand(const Secret &secret, const std::string &label,
                                         char size) {
    const std::string name = "tls13 " + label;
    const std::string info =
        std::string{0, size, static_cast<char>(name.size())} + name + std::string{0, 1};
    return hmac({secret.data(), secret.size()},
                {reinterpret_cast<const uint8_t *>(info.data()), info.size()});
}

inline std::optional<QuicKeys> QuicKeys::derive(uint32_t version, Bytes connection_id,
                                                bool of_client) {
    const std::optional<Salt> salt = salt_of(version);
    if (!salt)
        return std::nullopt;
    const std::string prefix = version == version_2 ? "quicv2 " : "quic ";
    const Secret secret = expand(hmac({salt->data(), salt->size()}, connection_id),
                                 of_client ? "client in" : "server in", 32);
    QuicKeys keys;
    keys._key = expand(secret, prefix + "key", 16);
    keys._iv = expand(secret, prefix + "iv", 12);
    keys._header = expand(secret, prefix + "hp", 16);
    return keys;
}

/// The packet number that ends in these `size` bytes and is nearest to the one after `last`.
inline uint32_t QuicKeys::whole_number(uint32_t low_bytes, size_t size, uint32_t last) {
    const size_t spare = 32 - 8 * size;
    const int64_t next = int64_t{last} + 1;
    const auto step = static_cast<int32_t>(static_cast<uint32_t>(low_bytes - next) << spare);
    const int64_t nearest = next + (step >> spare);
    return nearest < 0 ? low_bytes : static_cast<uint32_t>(nearest);
}

inline std::optional<QuicKeys::Opened>
QuicKeys::open(Bytes packet, size_t number_at, uint32_t last_number, uint8_t *scratch) const {
    constexpr int block_size = 16, longest_number = 4, nonce_size = 12;
    if (packet.size < number_at + longest_number + block_size)
        return std::nullopt;
    const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX *)> owner(EVP_CIPHER_CTX_new(),
                                                                            EVP_CIPHER_CTX_free);
    EVP_CIPHER_CTX *const cipher = owner.get();
    std::copy_n(packet.data, packet.size, scratch);

    uint8_t mask[2 * block_size];
    int written = 0;
    if (!cipher || !EVP_EncryptInit(cipher, EVP_aes_128_ecb(), _header.data(), nullptr) ||
        !EVP_EncryptUpdate(cipher, mask, &written, scratch + number_at + longest_number,
                           block_size))
        return std::nullopt;
    scratch[0] ^= mask[0] & 0x0f;
    const size_t number_size = (scratch[0] & 3) + 1;
    uint32_t number = 0;
    for (size_t i = 0; i < number_size; ++i)
        number = number << 8 | (scratch[number_at + i] ^= mask[1 + i]);
    number = whole_number(number, number_size, last_number);
    Secret nonce = _iv;
    for (int i = 0; i < longest_number; ++i)
        nonce[nonce_size - 1 - i] ^= static_cast<uint8_t>(number >> 8 * i);

    uint8_t *const frames = scratch + number_at + number_size;
    uint8_t *const tag = scratch + packet.size - block_size;
    const bool is_authentic =
        EVP_DecryptInit(cipher, EVP_aes_128_gcm(), _key.data(), nonce.data()) &&
        EVP_DecryptUpdate(cipher, nullptr, &written, scratch, static_cast<int>(frames - scratch)) &&
        EVP_DecryptUpdate(cipher, frames, &written, frames, static_cast<int>(tag - frames)) &&
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, block_size, tag) &&
        EVP_DecryptFinal(cipher, tag, &written);
    if (!is_authentic)
        return std::nullopt;
    return Opened{number, {frames, static_cast<size_t>(tag - frames)}};
}

} // namespace weir::proto

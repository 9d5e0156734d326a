// Removes the protection of a QUIC Initial packet (RFC 9001, section 5, and RFC 9369).
#pragma once

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <memory>
#include <string>

#include "weir/stack.hh"

namespace weir::quic {

using Secret = std::array<uint8_t, 32>;

inline Secret hmac(Bytes key, Bytes message) {
    Secret digest{};
    HMAC(EVP_sha256(), key.data, static_cast<int>(key.size), message.data, message.size,
         digest.data(), nullptr);
    return digest;
}

/// TLS 1.3's HKDF-Expand-Label, whose first block is all that QUIC needs.
inline Secret expand(const Secret &secret, const std::string &label, char size) {
    const std::string name = "tls13 " + label;
    const std::string info =
        std::string{0, size, static_cast<char>(name.size())} + name + std::string{0, 1};
    return hmac({secret.data(), secret.size()},
                {reinterpret_cast<const uint8_t *>(info.data()), info.size()});
}

struct Keys {
    Secret key, iv, header;

    Keys(uint64_t version, Bytes connection_id, bool from_client) {
        static constexpr uint8_t salts[2][20] = {
            {0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17,
             0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad, 0xcc, 0xbb, 0x7f, 0x0a},
            {0x0d, 0xed, 0xe3, 0xde, 0xf7, 0x00, 0xa6, 0xdb, 0x81, 0x93,
             0x81, 0xbe, 0x6e, 0x26, 0x9d, 0xcb, 0xf9, 0xbd, 0x2e, 0xd9}};
        const bool is_second = version != 1;
        const std::string prefix = is_second ? "quicv2 " : "quic ";
        const Secret secret = expand(hmac({salts[is_second], sizeof salts[0]}, connection_id),
                                     from_client ? "client in" : "server in", 32);
        key = expand(secret, prefix + "key", 16);
        iv = expand(secret, prefix + "iv", 12);
        header = expand(secret, prefix + "hp", 16);
    }
};

/// The packet number that ends in these `size` bytes and is nearest to the one after `last`.
inline uint32_t whole_number(uint32_t low_bytes, size_t size, uint32_t last) {
    const size_t spare = 32 - 8 * size;
    const int64_t next = int64_t{last} + 1;
    const auto step = static_cast<int32_t>(static_cast<uint32_t>(low_bytes - next) << spare);
    const int64_t nearest = next + (step >> spare);
    return nearest < 0 ? low_bytes : static_cast<uint32_t>(nearest);
}

/// Returns four bytes of packet number, followed by the decrypted frames. The result is empty if
/// the packet is cut short, or the keys do not fit.
inline layers::Span open_initial(layers::Host &host, const layers::Span &packet, uint64_t number_at,
                                 uint64_t version, const layers::Span &connection_id,
                                 bool from_client, uint64_t last_number) {
    constexpr int block_size = 16, longest_number = 4, nonce_size = 12;
    const size_t size = packet.bytes.size;
    if (size != packet.length || size < number_at + longest_number + block_size)
        return {};
    const Keys keys(version, connection_id.bytes, from_client);
    const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX *)> owner(EVP_CIPHER_CTX_new(),
                                                                            EVP_CIPHER_CTX_free);
    EVP_CIPHER_CTX *const cipher = owner.get();
    uint8_t *const copy = host.scratch(size);
    std::copy_n(packet.bytes.data, size, copy);

    uint8_t mask[2 * block_size];
    int written = 0;
    if (!cipher || !EVP_EncryptInit(cipher, EVP_aes_128_ecb(), keys.header.data(), nullptr) ||
        !EVP_EncryptUpdate(cipher, mask, &written, copy + number_at + longest_number, block_size))
        return {};
    copy[0] ^= mask[0] & 0x0f;
    const size_t number_size = (copy[0] & 3) + 1;
    uint32_t number = 0;
    for (size_t i = 0; i < number_size; ++i)
        number = number << 8 | (copy[number_at + i] ^= mask[1 + i]);
    number = whole_number(number, number_size, static_cast<uint32_t>(last_number));
    uint8_t number_bytes[longest_number];
    Secret nonce = keys.iv;
    for (int i = 0; i < longest_number; ++i) {
        number_bytes[i] = static_cast<uint8_t>(number >> 8 * (longest_number - 1 - i));
        nonce[nonce_size - longest_number + i] ^= number_bytes[i];
    }

    uint8_t *const frames = copy + number_at + number_size;
    uint8_t *const tag = copy + size - block_size;
    const bool is_authentic =
        EVP_DecryptInit(cipher, EVP_aes_128_gcm(), keys.key.data(), nonce.data()) &&
        EVP_DecryptUpdate(cipher, nullptr, &written, copy, static_cast<int>(frames - copy)) &&
        EVP_DecryptUpdate(cipher, frames, &written, frames, static_cast<int>(tag - frames)) &&
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, block_size, tag) &&
        EVP_DecryptFinal(cipher, tag, &written);
    if (!is_authentic)
        return {};
    uint8_t *const plain = frames - longest_number;
    std::copy_n(number_bytes, longest_number, plain);
    return layers::Span::of({plain, static_cast<size_t>(tag - plain)});
}

} // namespace weir::quic

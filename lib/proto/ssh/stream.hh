// Divides one direction of SSH into lines and packets, up to its NEWKEYS.
#pragma once

#include <optional>

#include "base/lru_pool.hh"
#include "proto/cow_buffer.hh"
#include "weir/event.hh"

namespace weir::proto {

class SshStream {
  public:
    /// Holds the banners and KEXINITs that are not yet whole.
    using Pool = LruPool<CowBuffer>;

    static constexpr size_t longest_banner = 255;
    static constexpr uint32_t longest_greeting = 16 << 10; ///< the lines before a server's banner
    static constexpr uint32_t longest_packet = 256 << 10;

    enum class Found : uint8_t {
        nothing,
        banner,      ///< `message` is what follows `SSH-`
        long_banner, ///< `message` is the first part of that
        kexinit,     ///< `message` is what follows the type
        resumed,     ///< a packet starts where a gap ended
        // The stream stops at each of these.
        no_banner,
        malformed,
        oversized,
    };

    /// Consumes some of `input`. Call it only while `is_reading`.
    Found read(std::string_view &input, bool allows_greeting, Pool &pool);
    /// What `read` has found. It is valid until `drop_message`, and empty if it was evicted.
    std::optional<std::string_view> message(const Pool &pool) const;
    void drop_message(Pool &pool) { pool.release(_message); }
    /// Copies an unfinished message, before the input goes away.
    void keep_message(Pool &pool) const;
    bool was_evicted(const Pool &pool) const { return _message && !pool.find(_message); }

    /// Passes over bytes that were lost, which `next` follows.
    void skip(uint64_t gap, std::string_view next, Pool &pool);
    /// Reads on only if the next bytes are plainly the start of a packet.
    void resync(Pool &pool);
    void stop() { _stage = Stage::stopped; }

    bool is_reading() const { return _stage < Stage::encrypted; }
    bool is_in_packets() const { return _stage == Stage::header || _stage == Stage::body; }
    bool is_encrypted() const { return _stage == Stage::encrypted; }
    bool has_banner() const { return _has_banner; }
    bool has_greeting() const { return _greeting_size != 0; }
    /// Whether the packets' boundaries are a guess, so that a fault says nothing about the sender.
    bool is_guessing() const { return _is_guessing; }

  private:
    enum class Stage : uint8_t { prefix, greeting, banner, header, body, encrypted, stopped };

    Found read_prefix(std::string_view &input, bool allows_greeting, Pool &pool);
    Found read_greeting(std::string_view &input);
    Found read_banner(std::string_view &input, Pool &pool);
    Found read_header(std::string_view &input, Pool &pool);
    Found read_body(std::string_view &input, Pool &pool);
    Found advance_body(uint32_t count);
    Found stop_at(Found fault);

    PoolHandle _message{};
    uint64_t _header = 0;        ///< the packet's length, the length of its padding, and its type
    uint32_t _body_left = 0;     ///< with the padding
    uint32_t _greeting_size = 0; ///< so far
    uint8_t _matched = 0;        ///< bytes of the prefix or the header so far
    Stage _stage = Stage::prefix;
    bool _is_guessing = false;
    bool _is_after_gap = false;
    bool _has_banner = false;
    bool _is_banner_cut = false;
    bool _has_kexinit = false;
};

} // namespace weir::proto

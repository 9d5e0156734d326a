// Decodes the header blocks of one direction of a connection (RFC 7541).
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

struct nghttp2_hd_inflater;

namespace weir::proto {

/// nghttp2 does the decoding, but gives up for good at a reference that is not in its table. So this
/// class feeds it one field at a time, and can go on in a connection whose earlier blocks were lost.
class HpackDecoder {
  public:
    /// The most bytes that the dynamic table may have.
    static constexpr uint32_t table_limit = 1 << 20;

    class Output {
      public:
        /// Returns whether it wants more. A name that was in a lost part of the table is empty.
        virtual bool on_header(std::string_view name, std::string_view value) = 0;
        virtual void on_table_size(uint64_t size) = 0;

      protected:
        ~Output() = default;
    };

    enum class Result : uint8_t {
        whole,
        unknown_entry, ///< a header was left out or has no name, since it is not in the table
        corrupt,       ///< the rest of the block cannot be decoded
        stopped        ///< the output wanted no more
    };

    Result decode(std::string_view block, Output &output);
    /// The sender may have added entries that were not seen, so all known ones are forgotten.
    void forget_table();
    /// Whether the sender may know entries that this table lacks.
    bool has_lost_entries() const { return _has_lost_entries; }
    size_t footprint() const;

  private:
    struct Free {
        void operator()(nghttp2_hd_inflater *inflater) const;
    };

    bool make_inflater();
    Result decode_field(std::string_view &block, Output &output);
    Result inflate(std::string_view bytes, bool is_last, Output &output);
    void resize_table(uint64_t size);

    std::unique_ptr<nghttp2_hd_inflater, Free> _inflater; ///< null until it is needed
    bool _has_lost_entries = false;
};

} // namespace weir::proto

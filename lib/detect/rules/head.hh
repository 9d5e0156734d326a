// A copy of the fields that rules read of one message, transaction, file or packet.
#pragma once

#include <vector>

#include "detect/rules/buffer_table.hh"
#include "weir/packet.hh"

namespace weir::detect::rules {

/// Where the fields come from. Whatever is missing has none.
struct FieldSource {
    uint8_t protocol = 0; ///< of the transaction
    const Transaction *transaction = nullptr;
    /// Text of which most of the transaction's fields are slices, so that it is copied only once.
    std::string_view text{};
    std::optional<std::string_view> file_name{};
    const Packet *packet = nullptr;
    /// For a body or a file: the raw bytes before it, which are kept as `Buffer::raw`.
    Bytes raw{};
};

class Head {
  public:
    struct Value {
        Buffer buffer;
        uint32_t begin, size; ///< in the copy
    };

    /// `fields` is sorted.
    void assign(const FieldSource &source, const std::vector<Buffer> &fields,
                const BufferTable &table, TransformScratch &scratch);
    void clear() { _present = false; }

    bool present() const { return _present; }
    /// In the order of their buffers.
    const std::vector<Value> &values() const { return _values; }
    Bytes bytes_of(const Value &value) const { return {_copy.data() + value.begin, value.size}; }
    /// Null if the buffer has no more than `number` values.
    const Value *find(Buffer buffer, size_t number = 0) const;
    size_t size() const { return _copy.size(); }
    size_t footprint() const { return _copy.capacity() + _values.capacity() * sizeof(Value); }

  private:
    class Copier;

    std::vector<Value> _values;
    std::vector<uint8_t> _copy;
    bool _present = false;
};

} // namespace weir::detect::rules

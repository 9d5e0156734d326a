// The buffers that a rule set names, each with its transforms.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "detect/rules/step.hh"
#include "detect/rules/transform.hh"
#include "weir/protocol.hh"

namespace weir::detect::rules {

/// The parts of a packet that are buffers.
enum class PacketPart : uint8_t { ipv4, ipv6, tcp, udp, icmp4, icmp6, source, destination };

struct NamedBuffer {
    enum class Origin : uint8_t { transaction, file_name, packet, body };

    Origin origin = Origin::transaction;
    std::string keyword;
    /// For a transaction's buffer: its field in each protocol of the registry, or null.
    std::array<const FieldSpec *, max_protocols> fields{};
    PacketPart part = PacketPart::ipv4;
    std::shared_ptr<const Transforms> transforms = std::make_shared<Transforms>();

    /// Whether it may have several values.
    bool is_list() const;
};

/// Gives each distinct buffer a number. A reload starts from the table that is in force, so that the
/// numbers in open messages keep their meaning.
class BufferTable {
  public:
    static constexpr size_t max_buffers = 60'000;

    /// Throws `std::invalid_argument` if the table is full.
    Buffer number_of(const NamedBuffer &buffer, Dialect dialect);
    const NamedBuffer &operator[](Buffer buffer) const {
        return _buffers[static_cast<size_t>(buffer) - stream_buffer_count];
    }
    bool operator==(const BufferTable &other) const { return _numbers == other._numbers; }

  private:
    std::vector<NamedBuffer> _buffers;
    std::map<std::string, Buffer> _numbers;
};

} // namespace weir::detect::rules

#pragma once
// What the stock elements share. docs/runner.md is their manual.
#include <click/args.hh>
#include <click/batchelement.hh>
#include <click/error.hh>
#include <atomic>

namespace runner {

/// Treats a single packet as a batch of one, so that each element has one path.
class StockElement : public BatchElement {
  public:
    void push(int port, Packet *packet) final {
        push_batch(port, PacketBatch::make_from_packet(packet));
    }

  protected:
    /// Several threads may add to it, once for each batch.
    using Count = std::atomic<uint64_t>;

    void add_counter(const String &name, const Count &value) {
        const auto read = [](Element *, void *data) {
            return String(static_cast<Count *>(data)->load());
        };
        add_read_handler(name, read, &value);
    }
};

/// Collects packets into a batch.
class BatchBuilder {
  public:
    void add(Packet *packet) {
        if (_tail)
            _tail->set_next(packet);
        else
            _head = packet;
        _tail = packet;
        ++_count;
    }

    /// Pushes what was collected, if anything.
    void push(BatchElement &element, int port) const {
        if (_head)
            element.checked_output_push_batch(
                port, PacketBatch::make_from_simple_list(_head, _tail, _count));
    }

  private:
    Packet *_head = nullptr;
    Packet *_tail = nullptr;
    unsigned _count = 0;
};

} // namespace runner

#include "stress.hh"
#include <click/batchelement.hh>
#include <algorithm>
#include <atomic>
#include <random>

namespace runner {
namespace {

std::atomic<uint64_t> next_seed;

/// Each thread has its own. The first to ask gets the run's seed, and the others the numbers after.
std::mt19937_64 &generator() {
    thread_local std::mt19937_64 own(next_seed++);
    return own;
}

void randomize_annotations(Packet &packet, int first, int last) {
    for (int offset = first; offset < last; ++offset)
        packet.set_anno_u8(offset, generator()());
}

class BatchSplitter : public BatchElement {
  public:
    BatchSplitter(Element &receiver, bool after_source)
        : _receiver(receiver), _after_source(after_source) {}
    const char *class_name() const override { return "BatchSplitter"; }

    void push(int port, Packet *packet) override {
        push_batch(port, PacketBatch::make_from_packet(packet));
    }

    void push_batch(int port, PacketBatch *batch) override {
        check(batch);
        unsigned left = batch->count();
        for (Packet *head = batch->first(), *rest = nullptr; head; head = rest) {
            const bool singly = generator()() % 4 == 0;
            const unsigned count = singly ? 1 : 1 + generator()() % left;
            Packet *tail = nullptr;
            rest = head;
            for (unsigned taken = 0; taken < count; ++taken) {
                tail = rest;
                rest = tail->next();
                dirty(*tail);
            }
            left -= count;
            // A single packet keeps its stale `next`, as it does in FastClick.
            if (singly)
                _receiver.push(port, head);
            else
                _receiver.push_batch(port, PacketBatch::make_from_simple_list(head, tail, count));
        }
    }

  private:
    /// FastClick trusts a batch's count and tail, so a wrong one must not pass here.
    static void check(PacketBatch *batch) {
        unsigned count = 1;
        Packet *last = batch->first();
        for (; last->next() && count <= batch->count(); last = last->next())
            ++count;
        if (count == batch->count() && last == batch->tail())
            return;
        click_chatter("weir: a batch's count or tail disagrees with its list");
        abort();
    }

    void dirty(Packet &packet) const {
        randomize_annotations(packet, BATCH_COUNT_ANNO_OFFSET, BATCH_COUNT_ANNO_OFFSET + 2);
        // The bytes left alone hold the paint, aggregate, extra length, link type and position.
        if (_after_source) {
            randomize_annotations(packet, 0, 8);
            randomize_annotations(packet, 32, Packet::anno_size);
        }
    }

    Element &_receiver;
    bool _after_source;
};

} // namespace

Stress::Stress(uint64_t seed) {
    next_seed = seed;
    Packet::_dirty = dirty;
}

void Stress::dirty(Packet &packet) {
    Packet::Notes &notes = packet._notes;
    randomize_annotations(packet, 0, Packet::anno_size);
    notes.time = Timestamp::make_nsec(static_cast<int64_t>(generator()() >> 4));
    // Pointers that are not null, but crash if they are dereferenced.
    notes.next = notes.prev = reinterpret_cast<Packet *>(alignof(Packet));
    notes.mac = notes.network = notes.transport = reinterpret_cast<unsigned char *>(notes.next);
}

void Stress::shuffle(std::vector<Element *> &elements) {
    std::shuffle(elements.begin(), elements.end(), generator());
}

std::unique_ptr<Element> Stress::interpose(const Element &sender, Element &receiver) {
    return std::make_unique<BatchSplitter>(receiver, sender.ninputs() == 0);
}

} // namespace runner
